// npx tsx bench/web.ts: how the web app loads, streams and scrolls in a session of 500 messages.

import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "@earmark/client";
import type { Page } from "playwright-core";
import { launchChromium } from "../tests/support/browser.ts";
import { Earmark, Gate, model } from "../tests/support/index.ts";

const TURNS = 250;
const LOADS = 5;
const CHUNKS = 2000;
const CHUNKS_PER_SECOND = 200;

const ANSWER = `## Findings

The mark is **likely available** in class 9, though \`two\` earlier filings deserve a [closer look](https://example.com).

- One is live and covers related goods.
- The other lapsed, and its owner has not filed again.

| mark | class | status |
| --- | ---: | --- |
| NORTHWIND | 9 | Live |
| NORTH WIND | 42 | Dead |

\`\`\`json
{ "risk": "low" }
\`\`\`

`;

function percentile(values: number[], share: number): string {
  return (values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? 0).toFixed(1);
}

/** Milliseconds from the start of the page's load until it shows this many finished answers. */
async function timeToShow(page: Page, answers: number): Promise<number> {
  const shown = (count: number): unknown =>
    document.getElementsByClassName("receipt").length >= count && performance.now();
  return Number(await (await page.waitForFunction(shown, answers)).jsonValue());
}

/** The CPU time, in milliseconds, that the page's main thread spends while `work` runs. */
async function cpuTime(page: Page, work: () => Promise<unknown>): Promise<number> {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  await work();
  const { metrics } = await devtools.send("Performance.getMetrics");
  await devtools.detach();
  return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN);
}

/** Reports the time from each frame to the next while `work` runs. */
async function frameTimes(page: Page, name: string, work: () => Promise<unknown>): Promise<void> {
  await page.evaluate(`{
    const stamps = (window.stamps = []);
    const tick = (now) => window.stamps === stamps && stamps.push(now) && requestAnimationFrame(tick);
    requestAnimationFrame(tick);
  }`);
  const cpu = await cpuTime(page, work);
  const stamps = await page.evaluate<number[]>("window.stamps");
  const frames = stamps.slice(1).map((stamp, index) => stamp - (stamps[index] ?? 0));
  const figures = [0.5, 0.95, 0.99].map((share) => `p${share * 100} ${percentile(frames, share)}`).join(", ");
  console.log(
    `${name}: ${frames.length} frames; ${figures}, worst ${percentile(frames, 1)} ms; CPU ${(cpu / frames.length).toFixed(1)} ms a frame`,
  );
}

const earmark = await Earmark.start({ config: { models: { small: model({ max_output_tokens: 50_000 }) } } });
const browser = await launchChromium();
try {
  const user = await earmark.account();
  const client = createClient({ url: earmark.url, apiKey: user.key });
  const sessionId = crypto.randomUUID();
  earmark.provider.fallback = { text: ANSWER };
  for (let turn = 1; turn <= TURNS; turn++)
    await client.send({ sessionId, message: `Question ${turn}: is this name free to use?` });

  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await page.goto(`${earmark.url}/chat/${sessionId}#key=${user.key}`);
  await timeToShow(page, TURNS);
  const [latest, whole]: [number[], number[]] = [[], []];
  for (let load = 0; load < LOADS; load++) {
    await page.reload({ waitUntil: "commit" });
    latest.push(await timeToShow(page, 1));
    whole.push(await timeToShow(page, TURNS));
  }
  console.log(
    `median load: latest message at ${percentile(latest, 0.5)} ms, all ${2 * TURNS} at ${percentile(whole, 0.5)} ms`,
  );

  await frameTimes(page, "idle", () => sleep(2000));

  const words = ANSWER.repeat(CHUNKS).split(/(?<= )/, CHUNKS);
  const gates = words.map(() => new Gate());
  const { message } = earmark.provider.script({ text: words.flatMap((word, index) => [gates[index] as Gate, word]) });
  await page.locator("textarea").fill(message);
  await frameTimes(page, `streaming ${CHUNKS} chunks at ${CHUNKS_PER_SECOND} a second`, async () => {
    await page.keyboard.press("Enter");
    const start = performance.now();
    for (const [index, gate] of gates.entries()) {
      await sleep(Math.max(0, start + (1000 * index) / CHUNKS_PER_SECOND - performance.now()));
      gate.open();
    }
    await timeToShow(page, TURNS + 1);
  });

  await frameTimes(page, "typing", () => page.keyboard.type("A follow-up question. ".repeat(5), { delay: 30 }));

  await page.mouse.move(700, 300);
  await frameTimes(page, "scrolling back", async () => {
    for (let notch = 0; notch < 200; notch++) await page.mouse.wheel(0, -200);
  });
} finally {
  await browser.close();
  await earmark.stop();
}
