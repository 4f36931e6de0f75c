import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Client } from "./client.ts";
import type { Earmark } from "./earmark.ts";
import type { Stream } from "./stream.ts";

/** Only their first bytes are real, which is all that tells a type. */
export const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489", "hex");
export const JPEG = Buffer.from("ffd8ffe000104a46494600010100000100010000ffd9", "hex");
export const ZIP = Buffer.from(`504b0304140000000800${"00ff".repeat(30)}`, "hex");
export const PDF = Buffer.from("%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\ntrailer\n<< /Root 1 0 R >>\n%%EOF\n");

export function sha256(data: string | Uint8Array): string {
  return createHash("sha256").update(data).digest("hex");
}

/** An account's files in the local blob store, partly written ones included. */
export function localBlobs(earmark: Earmark, { accountId }: { accountId: string }): string[] {
  const dir = join(earmark.dir, "blobs", accountId);
  return existsSync(dir) ? readdirSync(dir) : [];
}

/** A request body that sends `first`, and then waits to be ended or broken. */
export function openBody(first: Uint8Array): { body: ReadableStream; rest: ReadableStreamDefaultController } {
  let rest!: ReadableStreamDefaultController;
  const body = new ReadableStream({
    start(controller) {
      rest = controller;
    },
  });
  rest.enqueue(first);
  return { body, rest };
}

/** Runs a turn with one attachment to its end. */
export async function runWithFile(
  user: Client,
  message: string,
  file: { name: string; data: string | Uint8Array; type?: string },
  fields: object = {},
): Promise<Stream> {
  const turn = await user.reserve(fields);
  const { status, bytes } = await user.upload(turn, 0, file.name, file.data, file.type);
  if (status !== 200) throw new Error(`The upload of ${file.name} failed: ${status} ${bytes}`);
  return (await user.commit(turn, message)).end();
}
