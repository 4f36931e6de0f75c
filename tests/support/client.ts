import { type Json, Stream } from "./stream.ts";
import { until } from "./waiting.ts";

type HeaderValues = Record<string, string>;

export interface Reply {
  status: number;
  headers: Headers;
  /** Parsed if it is JSON, and text otherwise. */
  body: Json;
  bytes: Buffer;
}

export interface TurnKeys {
  turnId: string;
  idempotencyKey: string;
}

/** The HTTP API under one credential. No status makes it throw, except in `ok`. */
export class Client {
  private waitsOutOverload = false;

  constructor(
    readonly url: string,
    readonly key?: string,
  ) {}

  /** From now on it sends a request again after a 429, which a slow machine gives to a burst. */
  patient(): this {
    this.waitsOutOverload = true;
    return this;
  }

  /** A string, bytes or a stream go as they are; anything else as JSON. */
  fetch(
    method: string,
    path: string,
    body?: Json,
    headers: HeaderValues = {},
    signal?: AbortSignal,
  ): Promise<Response> {
    const raw = typeof body === "string" || body instanceof Uint8Array || body instanceof ReadableStream;
    const defaults = {
      ...(this.key !== undefined && { authorization: `Bearer ${this.key}` }),
      ...(body !== undefined && { "content-type": "application/json" }),
    };
    const init = { method, headers: { ...defaults, ...headers }, body: raw ? body : JSON.stringify(body) };
    return until(async () => {
      const response = await fetch(this.url + path, {
        ...init,
        signal,
        duplex: "half",
        redirect: "manual",
      } as RequestInit);
      return !(this.waitsOutOverload && response.status === 429) && response;
    });
  }

  async request(method: string, path: string, body?: Json, headers?: HeaderValues): Promise<Reply> {
    const response = await this.fetch(method, path, body, headers);
    const bytes = Buffer.from(await response.arrayBuffer());
    const json = response.headers.get("content-type")?.startsWith("application/json") && bytes.length > 0;
    return {
      status: response.status,
      headers: response.headers,
      bytes,
      body: json ? JSON.parse(bytes.toString()) : bytes.toString(),
    };
  }

  /** The body of a request that must succeed. */
  async ok(method: string, path: string, body?: Json, headers?: HeaderValues): Promise<Json> {
    const reply = await this.request(method, path, body, headers);
    if (reply.status >= 300) throw new Error(`${method} ${path}: ${reply.status} ${reply.bytes}`);
    return reply.body;
  }

  get(path: string, headers?: HeaderValues): Promise<Reply> {
    return this.request("GET", path, undefined, headers);
  }

  post(path: string, body: Json = {}, headers?: HeaderValues): Promise<Reply> {
    return this.request("POST", path, body, headers);
  }

  patch(path: string, body: Json): Promise<Reply> {
    return this.request("PATCH", path, body);
  }

  delete(path: string): Promise<Reply> {
    return this.request("DELETE", path);
  }

  stream(method: string, path: string, body?: Json, headers?: HeaderValues): Promise<Stream> {
    return Stream.open((signal) => this.fetch(method, path, body, headers, signal));
  }

  /** Sends a message, or a whole request body, and returns once the reply has begun. */
  submit(turn: string | object): Promise<Stream> {
    return this.stream("POST", "/v1/turns", typeof turn === "string" ? { message: turn } : turn);
  }

  /** As `submit`, but returns once the stream has ended. */
  async run(turn: string | object): Promise<Stream> {
    return (await this.submit(turn)).end();
  }

  /** The first phase alone. Gives the authorized Turn. */
  reserve(turn: object = {}): Promise<Json> {
    return this.ok("POST", "/v1/turns", turn);
  }

  upload(turn: TurnKeys, index: number, name: string, data: Json, type = "application/octet-stream"): Promise<Reply> {
    const path = `/v1/turns/${turn.turnId}/uploads/${index}?name=${encodeURIComponent(name)}`;
    return this.request("PUT", path, data, { "content-type": type, "idempotency-key": turn.idempotencyKey });
  }

  commit({ turnId, idempotencyKey }: TurnKeys, message: string, more: object = {}): Promise<Stream> {
    return this.stream("POST", `/v1/turns/${turnId}/message`, { idempotencyKey, message, ...more });
  }

  watch(turnId: string, lastEventId?: string): Promise<Stream> {
    return this.stream(
      "GET",
      `/v1/turns/${turnId}/events`,
      undefined,
      lastEventId ? { "last-event-id": lastEventId } : {},
    );
  }

  cancel(turnId: string): Promise<Reply> {
    return this.post(`/v1/turns/${turnId}/cancel`);
  }

  approve(turnId: string, toolCallId: string, approved = true): Promise<Reply> {
    return this.post(`/v1/turns/${turnId}/approvals/${toolCallId}`, { approved });
  }

  turn(turnId: string): Promise<Json> {
    return this.ok("GET", `/v1/turns/${turnId}`);
  }

  async audit(turnId: string): Promise<Json[]> {
    return (await this.ok("GET", `/v1/turns/${turnId}/audit`)).entries;
  }

  /** Every page of a list. */
  async list(path: string, field: string): Promise<Json[]> {
    const items: Json[] = [];
    for (let query = ""; ; ) {
      const page = await this.ok("GET", path + query);
      items.push(...page[field]);
      if (!page.nextPageToken) return items;
      query = `${path.includes("?") ? "&" : "?"}pageToken=${encodeURIComponent(page.nextPageToken)}`;
    }
  }

  /** In micros. */
  async balance(): Promise<{ balance: number; held: number; available: number }> {
    const { balanceMicros, heldMicros, availableMicros } = await this.ok("GET", "/v1/billing/balance");
    return { balance: Number(balanceMicros), held: Number(heldMicros), available: Number(availableMicros) };
  }

  /** The ledger's charges, newest first. */
  async charges(): Promise<Json[]> {
    return (await this.list("/v1/billing/ledger", "entries")).filter((entry) => entry.kind === "charge");
  }
}
