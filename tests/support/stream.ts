import { EventSourceParserStream } from "eventsource-parser/stream";

export type Json = any;

/** A reply that is read as a turn's events. If the request was refused, it has `body` and no events. */
export class Stream {
  /** Each event's data, with its SSE id as `id`. */
  readonly events: Json[] = [];
  readonly status: number;
  readonly headers: Headers;
  body: Json;
  comments = 0;
  /** Whether the connection broke off. */
  broken = false;
  private readonly ended: Promise<void>;
  private over = false;
  private waiters: (() => void)[] = [];

  private constructor(
    response: Response,
    private readonly connection: AbortController,
  ) {
    this.status = response.status;
    this.headers = response.headers;
    this.ended = this.read(response).catch(() => {
      this.broken = true;
    });
    this.ended.then(() => {
      this.over = true;
      this.wake();
    });
  }

  static async open(send: (signal: AbortSignal) => Promise<Response>): Promise<Stream> {
    const connection = new AbortController();
    const stream = new Stream(await send(connection.signal), connection);
    return stream.status === 200 ? stream : stream.end();
  }

  /** The answer so far. */
  get text(): string {
    let text = "";
    for (const { type, content } of this.events) {
      if (type === "text") text += content;
      if (type === "rewind") text = content;
    }
    return text;
  }

  get last(): Json {
    return this.events.at(-1);
  }

  get turnId(): string {
    return (this.events[0] ?? this.body?.error ?? this.body)?.turnId;
  }

  all(type: string): Json[] {
    return this.events.filter((event) => event.type === type);
  }

  /** Waits for the first event of a type, or the `count`th. */
  async event(type: string, count = 1): Promise<Json> {
    await this.until(() => this.all(type).length >= count);
    return this.all(type)[count - 1];
  }

  /** Waits until `check` holds, and fails if the stream ends first. */
  async until(check: (stream: Stream) => unknown): Promise<void> {
    while (!check(this)) {
      if (this.over) throw new Error(`The stream ended: ${this.status} ${JSON.stringify(this.body ?? this.events)}`);
      await new Promise<void>((resolve) => this.waiters.push(resolve));
    }
  }

  async end(): Promise<this> {
    await this.ended;
    return this;
  }

  hangUp(): void {
    this.connection.abort();
  }

  private wake(): void {
    for (const waiter of this.waiters.splice(0)) waiter();
  }

  private async read(response: Response): Promise<void> {
    if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) {
      this.body = await response.json();
      return;
    }
    const onComment = (): void => {
      this.comments += 1;
      this.wake();
    };
    const text = response.body.pipeThrough(new TextDecoderStream());
    const reader = text.pipeThrough(new EventSourceParserStream({ onComment })).getReader();
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      this.events.push({ id: next.value.id, ...JSON.parse(next.value.data) });
      this.wake();
    }
  }
}
