// A model and a tool that cost little and remember nothing, unlike those of the tests. The message says what to answer.

import type { ServerResponse } from "node:http";
import { Gate, type Listener, openai, sendJson, serveHttp } from "../../tests/support/index.ts";

export interface Request {
  /** The answer's length. */
  chunks?: number;
  /** Parallel tool calls before the answer. */
  tools?: number;
  /** Stops after the first chunk, until the model's gate opens. */
  pause?: boolean;
  /** Writes each chunk by itself, as providers do, and not a hundred at a time. */
  singly?: boolean;
  /** The message's own size. */
  bytes?: number;
}

export const CHUNK = "word ";
const CHUNKS = 20;
const USAGE = { input: 10, output: 5 };
const CHUNKS_A_WRITE = 100;

export function message({
  chunks = CHUNKS,
  tools = 0,
  pause = false,
  singly = false,
  bytes = 0,
}: Request = {}): string {
  return `[bench ${chunks} ${tools} ${Number(pause)} ${Number(singly)}]`.padEnd(bytes, " lorem ipsum");
}

export function answerTo({ chunks = CHUNKS }: Request = {}): string {
  return CHUNK.repeat(chunks);
}

export class Model {
  gate = new Gate();
  /** The size of the latest request. */
  promptBytes = 0;
  listener!: Listener;
  private readonly chunk = openai.text(CHUNK);
  private readonly chunks = Buffer.from(this.chunk.repeat(CHUNKS_A_WRITE));

  static async start(): Promise<Model> {
    const model = new Model();
    model.listener = await serveHttp(({ url }, body, response) =>
      url === "/tool" ? sendJson(response, { result: "Found." }) : model.answer(body, response),
    );
    return model;
  }

  private async answer(body: Buffer, response: ServerResponse): Promise<void> {
    this.promptBytes = body.length;
    const at = body.lastIndexOf("[bench ");
    const [chunks, tools, pause, singly] =
      body
        .toString("latin1", at, at + 32)
        .match(/\d+/g)
        ?.map(Number) ?? [];
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (tools > 0 && !body.includes('"tool_call_id"', at)) {
      const calls = Array.from({ length: tools }, (_, n) => openai.toolCall(n, `call_${n}`, "lookup", [`{"n":${n}}`]));
      return void response.end(calls.join("") + openai.end("tool_calls", USAGE));
    }
    response.write(this.chunk);
    if (pause) await this.gate.pass();
    const together = singly ? 1 : CHUNKS_A_WRITE;
    for (let left = chunks - 1; left > 0; left -= together) {
      response.write(this.chunks.subarray(0, Math.min(left, together) * this.chunk.length));
    }
    response.end(openai.end("stop", USAGE));
  }
}
