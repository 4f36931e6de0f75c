import { randomUUID } from "node:crypto";
import type { Reply } from "./client.ts";
import type { Earmark } from "./earmark.ts";
import type { Json } from "./stream.ts";
import type { User } from "./user.ts";

/** Makes holds exact: a model call needs at least 32 micros and wants 2,000, and a default answer costs 10. */
export const FREE_INPUT = { price: { input: "0", cached_input: "0", cache_write: "0", output: "2.00" } };

export function reserve(earmark: Earmark, user: User, amountMicros: number, more: object = {}): Promise<Reply> {
  const request = { accountId: user.accountId, amountMicros, idempotencyKey: randomUUID(), ...more };
  return earmark.admin.post("/v1/billing/reservations", request);
}

/** Charges an account an exact amount, by way of a reservation. */
export async function spend(earmark: Earmark, user: User, amountMicros: number, more?: object): Promise<void> {
  const { body } = await reserve(earmark, user, amountMicros, more);
  await earmark.admin.ok("POST", `/v1/billing/reservations/${body.reservationId}/settle`, { amountMicros });
}

/** The feed from a cursor to its present end. */
export async function readFeed(earmark: Earmark, cursor = ""): Promise<{ events: Json[]; cursor: string }> {
  const events: Json[] = [];
  for (;;) {
    const page = await earmark.admin.ok("GET", `/v1/admin/events?cursor=${encodeURIComponent(cursor)}`);
    cursor = page.nextCursor;
    if (page.events.length === 0) return { events, cursor };
    events.push(...page.events);
  }
}

/** The data of one account's events of one type. */
export async function announced(earmark: Earmark, user: User, type: string): Promise<Json[]> {
  const { events } = await readFeed(earmark);
  return events.filter((event) => event.accountId === user.accountId && event.type === type).map(({ data }) => data);
}
