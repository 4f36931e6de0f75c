import { setTimeout as sleep } from "node:timers/promises";

/** One way into Earmark, as one user. What it cannot do is left out, and whatever fails throws. */
export interface Interface {
  /** Runs a turn, and gives its answer. */
  send(message: string): Promise<string>;
  /** Runs a turn with an attachment. */
  upload?(message: string, path: string): Promise<unknown>;
  /** Reads a Vault file, and gives its size. */
  download?(vaultFileId: string): Promise<number>;
  /** Runs an automation until it stops, and gives its state. */
  run?(automationId: string): Promise<string>;
  balance?(): Promise<unknown>;
  listTurns?(): Promise<unknown>;
  close?(): unknown;
  /** In bytes, where it is less than the benchmarks ask for. */
  most?: { message?: number; file?: number };
}

const POLL_MS = 10;

/** Polls a run's state until it has stopped. */
export async function stopped(state: () => Promise<string>): Promise<string> {
  for (const deadline = performance.now() + 60_000; ; await sleep(POLL_MS)) {
    const now = await state();
    if (now !== "running" || performance.now() > deadline) return now;
  }
}

export async function lengthOf(parts: AsyncIterable<Uint8Array>): Promise<number> {
  let length = 0;
  for await (const part of parts) length += part.length;
  return length;
}
