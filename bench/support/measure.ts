import { times } from "../../tests/support/index.ts";
import type { Deployment } from "./deployment.ts";
import { size } from "./options.ts";
import { countChildren, countThreads, residentMiB, watchPeak } from "./proc.ts";
import type { Row } from "./table.ts";

/** Times are in ms, and like commits they are for one round. Memory is in MiB. */
export interface Cost {
  wall: number;
  perSecond: number;
  api: number;
  worker: number;
  earmark: number;
  postgres: number;
  commits: number;
  peak: number;
  growth: number;
}

export type Work = (round: number) => Promise<unknown>;

interface Extent {
  rounds?: number;
  seconds?: number;
  clients?: number;
}

const MOST_ROUNDS = 200_000;

export function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? Number.NaN;
}

/** Repeats `work` until the rounds or the seconds run out, and gives each round's time. */
export async function repeat(
  work: Work,
  { rounds = MOST_ROUNDS, seconds = 300, clients = 1 }: Extent,
): Promise<number[]> {
  const [walls, end] = [[] as number[], performance.now() + 1000 * seconds];
  let next = 0;
  await times(Math.min(clients, rounds), async () => {
    do {
      const start = performance.now();
      await work(next++);
      walls.push(performance.now() - start);
    } while (next < rounds && performance.now() < end);
  });
  return walls;
}

/** Postgres numbers every transaction that writes. */
async function commitsSoFar({ earmark }: Deployment): Promise<number> {
  const [{ next }] = await earmark.database.sql("SELECT pg_snapshot_xmax(pg_current_snapshot())::text AS next");
  return Number(next);
}

/** What `work` costs with no warm-up. */
export async function measureCold(deployment: Deployment, work: Work, extent: Extent): Promise<Cost> {
  const commitsBefore = await commitsSoFar(deployment);
  const [resident, peakSince] = [residentMiB(...deployment.pids), watchPeak(...deployment.pids)];
  const counters = [...deployment.pids.map(countThreads), countChildren(deployment.earmark.postgres.process)];
  const start = performance.now();
  const walls = await repeat(work, extent);
  const perSecond = (1000 * walls.length) / (performance.now() - start);
  const [api, worker, postgres] = counters.map((since) => since() / walls.length);
  const peak = peakSince();
  const commits = ((await commitsSoFar(deployment)) - commitsBefore) / walls.length;
  const cpu = { api, worker, earmark: api + worker, postgres };
  return { wall: quantile(walls, 0.5), perSecond, ...cpu, commits, peak, growth: peak - resident };
}

/** What `work` costs over some seconds, after a quarter as long to warm up. */
export async function measure(deployment: Deployment, work: Work, fullSeconds: number, clients = 1): Promise<Cost> {
  const seconds = size(fullSeconds, fullSeconds / 20);
  await repeat(work, { seconds: seconds / 4, clients });
  return measureCold(deployment, work, { seconds, clients });
}

export function columns({ wall, api, worker, postgres, commits }: Cost): Row {
  const cpu = { "api CPU ms": api, "worker CPU ms": worker, "Postgres CPU ms": postgres };
  return { "wall ms": wall, ...cpu, commits: commits.toFixed(2) };
}

export function loadColumns(cost: Cost): Row {
  return { "turns/s": cost.perSecond, ...columns(cost), "peak MiB": cost.peak };
}
