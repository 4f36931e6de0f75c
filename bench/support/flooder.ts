// The process behind `offer`. It reads a Load and prints a Tally.

import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { rotation } from "./http.ts";
import { Line, type Outcome, submission } from "./line.ts";
import type { Load, Tally } from "./load.ts";
import { quantile, repeat } from "./measure.ts";

/** While this many wait for a reply, the requests that fall due are not sent, and do not count as offered. */
const MOST_WAITING = 18_000;

async function flood({ callers, body, pace, seconds }: Load): Promise<Tally> {
  const request = rotation(callers.map((caller) => submission(caller, body)));
  const idle: Line[] = [];
  const waits: Record<Outcome, number[]> = { served: [], shed: [], failed: [] };
  const start = performance.now();
  const elapsed = (): number => (performance.now() - start) / 1000;
  const isCounted = (): boolean => elapsed() >= seconds / 4 && elapsed() < seconds;
  let [due, offered, waiting] = [0, 0, 0];

  async function submit(): Promise<void> {
    const [spare, sent] = [idle.pop(), performance.now()];
    const line = spare?.isOpen ? spare : new Line(callers[0].url);
    waiting += 1;
    if (isCounted()) offered += 1;
    const outcome = await line.send(request());
    waiting -= 1;
    if (isCounted()) waits[outcome].push(performance.now() - sent);
    idle.push(line);
  }

  if ("clients" in pace) await repeat(submit, { ...pace, seconds, rounds: Infinity });
  else {
    while (elapsed() < seconds) {
      for (const target = pace.rate * elapsed(); due < target; due++) if (waiting < MOST_WAITING) submit();
      await sleep(2);
    }
  }
  const perSecond = (total: number): number => total / (0.75 * seconds);
  const [served, shed, failed] = Object.values(waits).map(({ length }) => perSecond(length));
  const medians = { servedMs: quantile(waits.served, 0.5), shedMs: quantile(waits.shed, 0.5) };
  return { offered: perSecond(offered), served, shed, failed, ...medians };
}

console.log(JSON.stringify(await flood((await json(process.stdin)) as Load)));
// The connections are still open.
process.exit();
