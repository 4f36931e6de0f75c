// Load from a process of its own, so that it delays no model and no timing.

import { fileURLToPath } from "node:url";
import { Process } from "../../tests/support/index.ts";
import type { Caller } from "./http.ts";

export interface Load {
  callers: Caller[];
  body: object;
  /** Requests a second, whatever the replies do, or clients that each wait for theirs. */
  pace: { rate: number } | { clients: number };
  seconds: number;
}

/** Rates are for a second. */
export interface Tally {
  offered: number;
  served: number;
  /** Refused with a 429. */
  shed: number;
  failed: number;
  servedMs: number;
  shedMs: number;
}

/** Runs a script of this folder. */
function runApart(script: string): Process {
  return new Process(process.execPath, ["--import", "tsx", fileURLToPath(new URL(script, import.meta.url))]);
}

export interface ModelApart {
  baseUrl: string;
  pid: number;
}

export async function withModelApart<T>(work: (model: ModelApart) => Promise<T>): Promise<T> {
  const model = runApart("model-apart.ts");
  await model.waitFor(() => model.stdout.includes("\n"));
  return work({ baseUrl: `${model.stdout.trim()}/v1`, pid: model.pid }).finally(() => model.destroy());
}

/** Submits turns. The first quarter of the time is not counted, so that queues can fill. */
export async function offer(load: Load): Promise<Tally> {
  const flooder = runApart("flooder.ts");
  flooder.child.stdin?.end(JSON.stringify({ ...load, callers: load.callers.map(({ url, key }) => ({ url, key })) }));
  const { status, stdout, stderr } = await flooder.result();
  if (status !== 0) throw new Error(`The flood ended with ${status}:\n${stderr}`);
  return JSON.parse(stdout);
}
