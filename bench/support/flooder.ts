// The process behind `offer`: load that does not wait for replies. It reads a Load and prints a Tally.

import { Agent } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { bodyOf, COMPLETED, open, rotation } from "./http.ts";
import { quantile } from "./measure.ts";
import type { Load, Tally } from "./open-loop.ts";

/** While this many wait for a reply, the requests that fall due are not sent, and do not count as offered. */
const MOST_WAITING = 8000;

async function flood({ callers, body, rate, seconds }: Load): Promise<Tally> {
  const caller = rotation(callers);
  const agent = new Agent({ keepAlive: true, maxFreeSockets: MOST_WAITING });
  const waits = { served: [] as number[], shed: [] as number[], failed: [] as number[] };
  const start = performance.now();
  const elapsed = (): number => (performance.now() - start) / 1000;
  const isCounted = (): boolean => elapsed() >= seconds / 4 && elapsed() < seconds;
  let [due, offered, waiting] = [0, 0, 0];

  async function submit(): Promise<keyof typeof waits> {
    const response = await open(caller(), "/v1/turns", body, agent);
    if ((await bodyOf(response)).lastIndexOf(COMPLETED) >= 0) return "served";
    return response.statusCode === 429 ? "shed" : "failed";
  }

  async function count(): Promise<void> {
    const sent = performance.now();
    waiting += 1;
    if (isCounted()) offered += 1;
    const outcome = await submit().catch(() => "failed" as const);
    waiting -= 1;
    if (isCounted()) waits[outcome].push(performance.now() - sent);
  }

  while (elapsed() < seconds) {
    for (const target = rate * elapsed(); due < target; due++) if (waiting < MOST_WAITING) count();
    await sleep(2);
  }
  agent.destroy();
  const perSecond = (total: number): number => total / (0.75 * seconds);
  const [served, shed, failed] = Object.values(waits).map(({ length }) => perSecond(length));
  const medians = { servedMs: quantile(waits.served, 0.5), shedMs: quantile(waits.shed, 0.5) };
  return { offered: perSecond(offered), served, shed, failed, ...medians };
}

console.log(JSON.stringify(await flood((await json(process.stdin)) as Load)));
