// Requests on node:http, which takes much less of the shared CPU than fetch.

import { Agent, type IncomingMessage, request } from "node:http";
import type { Client } from "../../tests/support/index.ts";
import { message } from "./model.ts";

export type Caller = Pick<Client, "url" | "key">;

const pool = new Agent({ keepAlive: true, maxFreeSockets: 10_000 });

/** A POST if there is a body, and a GET otherwise. */
export function open({ url, key }: Caller, path: string, body?: object, agent = pool): Promise<IncomingMessage> {
  const headers = { authorization: `Bearer ${key}`, ...(body && { "content-type": "application/json" }) };
  return new Promise((resolve, reject) => {
    const sent = request(url + path, { method: body ? "POST" : "GET", headers, agent }, resolve);
    sent.on("error", reject).end(JSON.stringify(body));
  });
}

export function bodyOf(response: IncomingMessage): Promise<Buffer> {
  const parts: Buffer[] = [];
  return new Promise((resolve, reject) => {
    response.on("data", (part) => parts.push(part)).on("error", reject);
    response.on("end", () => resolve(Buffer.concat(parts)));
  });
}

/** Throws unless the reply is a 200 that has `expected` in it. */
export async function call(caller: Caller, path: string, body?: object, expected = ""): Promise<Buffer> {
  const response = await open(caller, path, body);
  const bytes = await bodyOf(response);
  if (response.statusCode === 200 && bytes.lastIndexOf(expected) >= 0) return bytes;
  throw new Error(`${path}: ${response.statusCode} ${bytes.subarray(-500)}`);
}

export const COMPLETED = '"state":"completed"';

/** Runs a turn that must complete. */
export function turn(caller: Caller, text = message(), fields: object = {}): Promise<Buffer> {
  return call(caller, "/v1/turns", { message: text, ...fields }, COMPLETED);
}

/** Picks from `items` in turn. */
export function rotation<T>(items: T[]): () => T {
  let next = 0;
  return () => items[next++ % items.length];
}
