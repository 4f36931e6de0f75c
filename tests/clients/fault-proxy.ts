import { request as forward, type IncomingMessage, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { type Json, type Listener, sendJson, serveHttp } from "../support/index.ts";

export type Step = "submit" | "reserve" | "upload" | "commit" | "resume" | "cancel" | "other";
export type Fault = (call: Call) => unknown;

/** One request of a client, which a fault answers in place of the server or spoils on its way. */
export class Call {
  readonly at = performance.now();
  readonly json: Json;

  constructor(
    private readonly upstream: string,
    readonly request: IncomingMessage,
    readonly body: Buffer,
    readonly response: ServerResponse,
  ) {
    this.json = request.method === "POST" && body.length > 0 ? JSON.parse(`${body}`) : {};
  }

  get step(): Step {
    const path = new URL(this.request.url ?? "", this.upstream).pathname;
    if (path === "/v1/turns" && this.request.method === "POST") return "message" in this.json ? "submit" : "reserve";
    const steps: Record<string, Step> = { uploads: "upload", message: "commit", events: "resume", cancel: "cancel" };
    return steps[path.split("/")[4]] ?? "other";
  }

  get turnId(): string | undefined {
    return this.json.turnId ?? this.request.url?.split("/")[3];
  }

  get idempotencyKey(): string | undefined {
    return this.json.idempotencyKey ?? this.request.headers["idempotency-key"];
  }

  /** Sends the request on, and gives the server's reply. */
  send(): Promise<IncomingMessage> {
    const { url, method, headers } = this.request;
    return new Promise((resolve, reject) => {
      const sent = forward(this.upstream + url, { method, headers, agent: false }, resolve).on("error", reject);
      this.response.on("close", () => sent.destroy());
      sent.end(this.body);
    });
  }

  async relay(): Promise<void> {
    for await (const chunk of await this.relayHead()) this.response.write(chunk);
    this.response.end();
  }

  /** Relays a stream's head, and yields each event's text for the fault to write, or not. */
  async *events(): AsyncGenerator<string> {
    let pending = "";
    for await (const chunk of (await this.relayHead()).setEncoding("utf8")) {
      const frames = (pending + chunk).split("\n\n");
      pending = frames.pop() as string;
      for (const frame of frames) if (/^data:/m.test(frame)) yield `${frame}\n\n`;
    }
  }

  /** Closes the connection, without ending the reply, once `last` has gone out. */
  cut(last = ""): void {
    this.response.write(last, () => this.response.socket?.end());
  }

  private async relayHead(): Promise<IncomingMessage> {
    const reply = await this.send();
    const { connection: _, ...headers } = reply.headers;
    this.response.writeHead(reply.statusCode as number, headers).flushHeaders();
    return reply;
  }
}

export const loseRequest: Fault = ({ response }) => response.destroy();

/** The server does the work, and the client never hears of it. */
export const loseReply: Fault = async (call) => {
  const reply = await call.send();
  if (!reply.headers["content-type"]?.startsWith("text/event-stream")) await text(reply);
  call.response.destroy();
};

export const unavailable: Fault = ({ response }) =>
  sendJson(response, { error: { code: "unavailable", message: "the database is away" } }, 503);

export const badGateway: Fault = ({ response }) =>
  response.writeHead(502, { "content-type": "text/html" }).end("<h1>Bad Gateway</h1>");

export const cutBeforeFirstEvent: Fault = async (call) => {
  for await (const _ of call.events()) break;
  call.cut();
};

/** Stands between a client and Earmark. A step's calls meet its faults in order, and after that go through. */
export class FaultProxy {
  readonly calls: Call[] = [];
  private listener!: Listener;

  static async start(upstream: string, faults: Partial<Record<Step, Fault[] | Fault>>): Promise<FaultProxy> {
    const proxy = new FaultProxy();
    proxy.listener = await serveHttp(async (request, body, response) => {
      const call = new Call(upstream, request, body, response);
      const planned = faults[call.step];
      const fault = Array.isArray(planned) ? planned[proxy.of(call.step).length] : planned;
      proxy.calls.push(call);
      try {
        await (fault ? fault(call) : call.relay());
      } catch {
        response.destroy();
      }
    });
    return proxy;
  }

  get url(): string {
    return this.listener.url;
  }

  get steps(): Step[] {
    return this.calls.map(({ step }) => step);
  }

  of(step: Step): Call[] {
    return this.calls.filter((call) => call.step === step);
  }

  close(): Promise<void> {
    return this.listener.close();
  }
}
