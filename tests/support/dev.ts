import type { SpawnOptions } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Client } from "./client.ts";
import { Process } from "./process.ts";
import { BINARY } from "./server.ts";

export interface Dev {
  process: Process;
  url: string;
  user: Client;
  admin: Client;
}

/** A folder that only its owner can enter, removed after the running test. */
export async function folderForTest(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "earmark-dev-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true, maxRetries: 10 }));
  return folder;
}

/** `earmark` in `cwd`, on free ports, until the end of the running test. */
export function spawnDev(cwd: string, args: string[] = [], options: SpawnOptions = {}, binary = BINARY): Process {
  const ports = { EARMARK_GATEWAY__LISTEN: "127.0.0.1:0", EARMARK_API__LISTEN: "127.0.0.1:0" };
  const dev = new Process(binary, args, { cwd, ...options, env: { PATH: process.env.PATH, ...ports, ...options.env } });
  onTestFinished(async () => void (await dev.kill("SIGTERM")), 90_000);
  return dev;
}

/** As `spawnDev`, with what it prints once it is ready. */
export async function startDev(...args: Parameters<typeof spawnDev>): Promise<Dev> {
  const dev = spawnDev(...args);
  await dev.waitFor(() => /curl .*\n/.test(dev.stdout));
  const printed = (label: string): string => dev.stdout.match(new RegExp(`${label} +(\\S+)`))![1];
  const url = printed("URL");
  return { process: dev, url, user: new Client(url, printed("API key")), admin: new Client(url, printed("Admin key")) };
}

/** The code blocks in one language of a page, given by its path from the repository's root. */
export async function codeBlocks(page: string, language: string): Promise<string[]> {
  const text = await readFile(new URL(`../../${page}`, import.meta.url), "utf8");
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);
}

/** False for a process that has ended, even if nobody has reaped it. Linux only. */
export async function isRunning(pid: number): Promise<boolean> {
  return /\) [^Z]/.test(await readFile(`/proc/${pid}/stat`, "utf8").catch(() => ""));
}
