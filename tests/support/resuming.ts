import type { Client } from "./client.ts";
import type { Json, Stream } from "./stream.ts";
import { until } from "./waiting.ts";

export function isLast(event: Json): boolean {
  return ["done", "error", "billing_required"].includes(event?.type);
}

/** Reads a turn to its last event as a client should: whenever `stream` breaks, it goes on through `user`. */
export async function readToEnd(stream: Stream, user: Client, turnId = stream.turnId): Promise<Stream> {
  await stream.end();
  await until(async () => {
    if (isLast(stream.last)) return true;
    const rest = await user.watch(turnId, stream.last?.id).catch(() => undefined);
    stream.events.push(...((await rest?.end())?.events ?? []));
  });
  return stream;
}
