import { expect } from "vitest";
import type { Client, Reply } from "./client.ts";

/** For `toMatchObject` on a reply or a stream: an error whose message matches `cause`. */
export function refusal(status: number, code: string, cause: string | RegExp = /\w/, more: object = {}): object {
  return { status, body: { error: { code, message: expect.stringMatching(cause), ...more } } };
}

/** For `toMatchObject` on the last event of a turn that ran to its end. */
export function finished(chargedMicros: number): object {
  return { type: "done", state: "completed", stopReason: "finished", chargedMicros: String(chargedMicros) };
}

/** Nothing is held, and the ledger's charges come to `micros` and explain the balance. */
export async function expectSpent(user: Client, micros: number): Promise<void> {
  const entries = await user.list("/v1/billing/ledger", "entries");
  const sum = (list: typeof entries): number => list.reduce((total, entry) => total + Number(entry.amountMicros), 0);
  expect(0 - sum(entries.filter(({ kind }) => kind === "charge"))).toBe(micros);
  expect(await user.balance()).toMatchObject({ balance: sum(entries), held: 0 });
}

export function expectTooMany({ status, headers, body }: Reply): void {
  expect([status, body.error.code]).toEqual([429, "rate_limited"]);
  expect(Number(headers.get("retry-after"))).toBeGreaterThan(0);
}
