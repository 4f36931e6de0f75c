import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { type Listener, sendJson, serveHttp } from "./network.ts";
import type { Json } from "./stream.ts";

export interface ToolRequest {
  name: string;
  headers: IncomingHttpHeaders;
  raw: string;
  body: Json;
}

/** What it returns is sent as the JSON reply. To answer otherwise, use `response` and return nothing. */
export type ToolHandler = (request: ToolRequest, response: ServerResponse) => unknown;

/** HTTP tools, one for each path. One with no handler gives its arguments back as its result. */
export class Tools {
  readonly requests: ToolRequest[] = [];
  private readonly handlers = new Map<string, ToolHandler>();
  private listener!: Listener;

  static async start(): Promise<Tools> {
    const tools = new Tools();
    tools.listener = await serveHttp(async ({ url = "", headers }, body, response) => {
      const request = { name: url.slice(1), headers, raw: `${body}`, body: JSON.parse(`${body}` || "null") };
      tools.requests.push(request);
      const handler = tools.handlers.get(request.name) ?? (() => ({ result: request.body?.arguments }));
      const reply = await handler(request, response);
      if (reply !== undefined && !response.headersSent && !response.destroyed) sendJson(response, reply);
    });
    return tools;
  }

  url(name: string): string {
    return `${this.listener.url}/${name}`;
  }

  /** A `[tools.NAME]` section: any object as arguments, and 1,000 micros a call. */
  config(name: string, settings: object = {}): object {
    const described = { description: `The ${name} tool.`, input_schema: '{"type":"object"}' };
    return { kind: "http", url: this.url(name), ...described, price: "0.001", ...settings };
  }

  on(name: string, handler: ToolHandler): void {
    this.handlers.set(name, handler);
  }

  of(turnId: string): ToolRequest[] {
    return this.requests.filter(({ body }) => body?.turnId === turnId);
  }

  close(): Promise<void> {
    return this.listener.close();
  }
}
