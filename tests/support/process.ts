import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "./waiting.ts";

const running = new Set<Process>();
const folders: string[] = [];

function leaveNothing(): void {
  for (const child of running) child.signalGroup("SIGKILL");
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}

process.on("exit", leaveNothing);
for (const signal of ["SIGINT", "SIGTERM"]) {
  // The signal is raised again because vitest replaces process.exit.
  process.once(signal, () => {
    leaveNothing();
    process.kill(process.pid, signal);
  });
}

/** A folder that is removed when this process ends, at the latest. */
export function temporaryFolder(purpose: string): string {
  const folder = mkdtempSync(join(tmpdir(), `earmark-${purpose}-`));
  folders.push(folder);
  return folder;
}

/** A program in a process group of its own, which ends with this one at the latest. */
export class Process {
  stdout = "";
  stderr = "";
  /** The exit status, or null after a signal. */
  readonly exited: Promise<number | null>;
  readonly child: ChildProcess;
  private readonly closed: Promise<unknown>;

  constructor(command: string, args: string[], options: SpawnOptions = {}) {
    this.child = spawn(command, args, { detached: true, ...options });
    running.add(this);
    this.child.stdout?.setEncoding("utf8").on("data", (text) => {
      this.stdout += text;
    });
    this.child.stderr?.setEncoding("utf8").on("data", (text) => {
      this.stderr += text;
    });
    this.child.on("error", (error) => {
      this.stderr += error.message;
    });
    this.closed = new Promise((resolve) => this.child.on("close", resolve)).then(() => running.delete(this));
    this.exited = new Promise((resolve) => this.child.on("exit", resolve).on("error", () => resolve(null)));
  }

  get pid(): number {
    return this.child.pid as number;
  }

  get alive(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  get logs(): string {
    return this.stdout + this.stderr;
  }

  /** The ids of its own child processes. Linux only. */
  children(): number[] {
    const tasks = `/proc/${this.pid}/task`;
    const lists = readdirSync(tasks).map((task) => readFileSync(`${tasks}/${task}/children`, "utf8"));
    return lists.join(" ").split(" ").filter(Boolean).map(Number);
  }

  /** Waits for `ready`, and fails with the logs if the program ends first. */
  async waitFor(ready: () => unknown): Promise<void> {
    try {
      await until(async () => !this.alive || (await ready()));
      if (!this.alive) throw new Error(`it ended with ${this.child.exitCode ?? this.child.signalCode}`);
    } catch (cause) {
      await this.destroy();
      throw new Error(`${this.child.spawnargs.join(" ")} did not get ready:\n${this.logs}`, { cause });
    }
  }

  /** Waits for the end of the program and of its output. */
  async result(): Promise<Outcome> {
    await this.closed;
    return { status: await this.exited, stdout: this.stdout, stderr: this.stderr };
  }

  /** Signals this process alone, and waits for its end. */
  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
    this.child.kill(signal);
    return this.exited;
  }

  freeze(): void {
    this.child.kill("SIGSTOP");
  }

  thaw(): void {
    this.child.kill("SIGCONT");
  }

  /** Ends the program and whatever it started. */
  async destroy(): Promise<void> {
    this.signalGroup("SIGKILL");
    await this.exited;
  }

  signalGroup(signal: NodeJS.Signals): void {
    try {
      if (running.has(this)) process.kill(-this.pid, signal);
    } catch {
      // The group is empty already.
    }
  }
}

export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end. */
export function run(command: string, args: string[], options: SpawnOptions = {}): Promise<Outcome> {
  return new Process(command, args, { stdio: ["ignore", "pipe", "pipe"], ...options }).result();
}
