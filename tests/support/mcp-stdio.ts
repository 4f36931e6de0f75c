import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { mcpServer } from "./mcp-server.ts";

await mcpServer(() => process.exit(1)).connect(new StdioServerTransport());
