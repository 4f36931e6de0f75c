import { execFileSync, type SpawnOptions, spawnSync } from "node:child_process";
import { chown, rm } from "node:fs/promises";
import { join } from "node:path";
import { freePort } from "./network.ts";
import { Process, run, temporaryFolder } from "./process.ts";

/** Debian keeps the server's programs off PATH. */
function program(name: string): string {
  return join(spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim() ?? "", name);
}

/** Spawn options for a server that refuses to run as root. */
export function unprivileged(): SpawnOptions {
  if (process.getuid?.() !== 0) return {};
  const id = (flag: string): number => Number(execFileSync("id", [flag, "nobody"]));
  return { uid: id("-u"), gid: id("-g"), cwd: "/" };
}

/** A cluster in a temporary folder. */
export class Postgres {
  process!: Process;

  private constructor(
    readonly dir: string,
    readonly port: number,
    /** Read at each start. */
    readonly settings: Record<string, string>,
  ) {}

  static async start(settings: Record<string, string> = {}): Promise<Postgres> {
    const dir = temporaryFolder("postgres");
    const user = unprivileged();
    if (user.uid && user.gid) await chown(dir, user.uid, user.gid);
    const args = ["-D", dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"];
    const { status, stderr } = await run(program("initdb"), args, user);
    if (status !== 0) throw new Error(`initdb failed; is Postgres installed?\n${stderr}`);
    const defaults = { listen_addresses: "127.0.0.1", unix_socket_directories: "", max_connections: "400" };
    const postgres = new Postgres(dir, await freePort(), { ...defaults, ...settings });
    await postgres.resume();
    return postgres;
  }

  get url(): string {
    return `postgres://postgres@127.0.0.1:${this.port}/postgres?sslmode=disable`;
  }

  /** Starts it after `stop` or `crash`, on the same port. */
  async resume(): Promise<void> {
    const flags = Object.entries(this.settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
    this.process = new Process(program("postgres"), ["-D", this.dir, "-p", `${this.port}`, ...flags], unprivileged());
    await this.process.waitFor(() => this.process.logs.includes("ready to accept connections"));
  }

  async stop(): Promise<void> {
    await this.process.kill("SIGINT");
  }

  /** Stops with no checkpoint, so the next start recovers from the log. */
  async crash(): Promise<void> {
    await this.process.kill("SIGQUIT");
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.resume();
  }

  async remove(): Promise<void> {
    await this.crash();
    await rm(this.dir, { recursive: true, force: true });
  }
}
