import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { BINARY, type Json } from "../../tests/support/index.ts";
import type { Caller } from "../support/http.ts";
import { MB } from "../support/options.ts";
import type { Interface } from "./interface.ts";
import { environment } from "./programs.ts";

async function connect(transport: Transport): Promise<Interface> {
  const host = new Client({ name: "bench", version: "1" });
  await host.connect(transport);
  async function call(name: string, input: Record<string, string> = {}): Promise<Json> {
    const reply = await host.callTool({ name, arguments: input });
    if (reply.isError) throw new Error(`${name}: ${JSON.stringify(reply.content)}`);
    return reply;
  }
  return {
    send: async (message) => (await call("run_turn", { message })).structuredContent.text,
    download: async (vaultFileId) => (await call("read_vault_file", { vaultFileId })).content[0].text.length,
    run: async (automationId) => (await call("run_automation", { automationId })).structuredContent.state,
    balance: () => call("get_balance"),
    close: () => host.close(),
    most: { file: MB },
  };
}

export function mcpOverHttp({ url, key }: Caller): Promise<Interface> {
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  return connect(new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit }));
}

export function mcpOverStdio(caller: Caller): Promise<Interface> {
  return connect(new StdioClientTransport({ command: BINARY, args: ["mcp"], env: environment(caller) }));
}
