// Turns on a bare socket. A request through node:http costs its sender more than it costs Earmark to refuse.

import { connect, type Socket } from "node:net";
import { type Caller, COMPLETED } from "./http.ts";

export type Outcome = "served" | "shed" | "failed";

const LAST_CHUNK = "\r\n0\r\n\r\n";
/** More than a `done` event or a refusal. */
const TAIL_BYTES = 1000;
const scratch = Buffer.alloc(1 << 16);

export function submission({ url, key }: Caller, body: object): Buffer {
  const json = JSON.stringify(body);
  const headers = `host: ${new URL(url).host}\r\nauthorization: Bearer ${key}\r\ncontent-type: application/json`;
  return Buffer.from(
    `POST /v1/turns HTTP/1.1\r\n${headers}\r\ncontent-length: ${Buffer.byteLength(json)}\r\n\r\n${json}`,
  );
}

/** A connection that carries one request at a time. */
export class Line {
  private readonly socket: Socket;
  private status = "";
  private tail = "";
  private settle = (_: Outcome): void => {};

  constructor(url: string) {
    const { hostname: host, port } = new URL(url);
    const onread = { buffer: scratch, callback: (length: number) => this.read(length) };
    this.socket = connect({ host, port: Number(port), noDelay: true, onread });
    this.socket.on("error", () => {}).on("close", () => this.settle("failed"));
  }

  get isOpen(): boolean {
    return !this.socket.destroyed;
  }

  send(request: Buffer): Promise<Outcome> {
    [this.status, this.tail] = ["", ""];
    this.socket.write(request);
    return new Promise((resolve) => {
      this.settle = resolve;
    });
  }

  private read(length: number): boolean {
    this.status ||= scratch.toString("latin1", 9, 12);
    this.tail = this.tail.slice(-TAIL_BYTES) + scratch.toString("latin1", Math.max(0, length - TAIL_BYTES), length);
    if (this.status === "200") {
      if (this.tail.endsWith(LAST_CHUNK)) this.settle(this.tail.includes(COMPLETED) ? "served" : "failed");
    } else if (this.tail.endsWith("}")) {
      this.settle(this.status === "429" ? "shed" : "failed");
    }
    return true;
  }
}
