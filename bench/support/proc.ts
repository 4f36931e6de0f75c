// What Linux counts for a process.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import type { Process } from "../../tests/support/index.ts";

const MS_A_TICK = 10;

/** Empty if the process or thread has just ended. */
function read(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return "";
    throw error;
  }
}

function runMs(task: string | number): number {
  return Number(read(`${task}/schedstat`).split(" ")[0]) / 1e6;
}

/** Starts counting the CPU time of a process's threads, in ms. */
export function countThreads(pid: number): () => number {
  const threads = (): string[] => readdirSync(`/proc/${pid}/task`).map((thread) => `${pid}/task/${thread}`);
  const before = new Map(threads().map((thread) => [thread, runMs(thread)]));
  return () => threads().reduce((sum, thread) => sum + Math.max(0, runMs(thread) - (before.get(thread) ?? 0)), 0);
}

/** Starts counting the CPU time of a process and of its children, which have one thread each and may come and go. */
export function countChildren(parent: Process): () => number {
  const total = (): number => {
    const [user, system] = read(`${parent.pid}/stat`).split(") ")[1].split(" ").slice(13).map(Number);
    return [parent.pid, ...parent.children()].reduce((sum, pid) => sum + runMs(pid), (user + system) * MS_A_TICK);
  };
  const before = total();
  return () => total() - before;
}

/** Runs `work` with `pids` on one core, and with `others`, this process and its new children on the rest. */
export async function withCoreFor<T>(pids: number[], others: number[], work: () => Promise<T>): Promise<T> {
  const pin = (pid: number, cores: bigint): unknown => execFileSync("taskset", ["-ap", cores.toString(16), `${pid}`]);
  const all = BigInt(`0x${/Cpus_allowed:\s*(\S+)/.exec(read("self/status"))?.[1].replaceAll(",", "")}`);
  const first = all & -all;
  for (const pid of pids) pin(pid, first);
  for (const pid of [process.pid, ...others]) pin(pid, all - first || all);
  return work().finally(() => pin(process.pid, all));
}

function mebibytes(pids: number[], field: string): number {
  const pattern = new RegExp(`${field}:\\s*(\\d+)`);
  return pids.reduce((sum, pid) => sum + Number(pattern.exec(read(`${pid}/status`))?.[1]) / 1024, 0);
}

export function residentMiB(...pids: number[]): number {
  return mebibytes(pids, "VmRSS");
}

/** Starts watching for the sum of the processes' peaks of resident memory. */
export function watchPeak(...pids: number[]): () => number {
  for (const pid of pids) writeFileSync(`/proc/${pid}/clear_refs`, "5");
  return () => mebibytes(pids, "VmHWM");
}
