import { randomUUID } from "node:crypto";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { PNG } from "./files.ts";
import { type Listener, sendJson, serveHttp } from "./network.ts";

const say = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });

/** A server on the official SDK. Its tool `die` calls `die` and never answers. */
export function mcpServer(die: () => void): McpServer {
  const server = new McpServer({ name: "scripted", version: "1.0.0" });
  const never = (): Promise<never> => new Promise(() => {});
  const sum = {
    description: "Adds.",
    inputSchema: { a: z.number(), b: z.number() },
    outputSchema: { sum: z.number() },
  };
  server.registerTool("add", sum, ({ a, b }) => ({ ...say(`${a + b}`), structuredContent: { sum: a + b } }));
  server.registerTool(`dotted.${"long".repeat(20)}`, { description: "Has a long name." }, () => say("Reached."));
  server.registerTool("draw", {}, () => ({
    content: [{ type: "image", mimeType: "image/png", data: PNG.toString("base64") }],
  }));
  server.registerTool("environment", {}, () => say(JSON.stringify(process.env)));
  server.registerTool("fail", {}, () => ({ ...say("No such city."), isError: true }));
  server.registerTool("hang", {}, never);
  server.registerTool("die", {}, () => {
    die();
    return never();
  });
  return server;
}

/** The same over streamable HTTP, with sessions, behind a bearer secret. */
export async function serveMcp(secret: string): Promise<Listener & { forgetSessions(): void }> {
  const sessions = new Map<string, StreamableHTTPServerTransport>();
  const listener: Listener = await serveHttp(async (request, body, response) => {
    if (request.headers.authorization !== `Bearer ${secret}`) return sendJson(response, {}, 401);
    const id = request.headers["mcp-session-id"];
    const transport = id ? sessions.get(`${id}`) : await open();
    if (!transport) return sendJson(response, {}, 404);
    await transport.handleRequest(request, response, body.length > 0 ? JSON.parse(`${body}`) : undefined);
  });

  async function open(): Promise<StreamableHTTPServerTransport> {
    const id = randomUUID();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    sessions.set(id, transport);
    await mcpServer(() => {
      sessions.clear();
      listener.disconnect();
    }).connect(transport);
    return transport;
  }
  return { ...listener, forgetSessions: () => sessions.clear() };
}
