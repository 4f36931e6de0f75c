import { writeFileSync } from "node:fs";
import { connect } from "node:http2";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "smol-toml";
import { type Config, merge } from "./config.ts";
import { freePort } from "./network.ts";
import { type Outcome, Process, run } from "./process.ts";

export const BINARY = resolve(
  process.env.EARMARK_BIN ?? fileURLToPath(new URL("../../target/debug/earmark", import.meta.url)),
);

/** The reply of gRPC's health check when it is SERVING: a frame of two bytes, with 1 in field 1. */
const SERVING = Buffer.of(0, 0, 0, 0, 2, 8, 1);

/** An api is ready when its health check says so, and a worker when it answers at all. */
function grpcReady(url: string, checkHealth: boolean): Promise<boolean> {
  const session = connect(url, { rejectUnauthorized: false }).on("error", () => {});
  const headers = { ":method": "POST", ":path": "/grpc.health.v1.Health/Check", "content-type": "application/grpc" };
  return new Promise<boolean>((resolve) => {
    const call = session.request(headers).end(Buffer.alloc(5));
    call.on("response", () => checkHealth || resolve(true)).on("data", (data) => resolve(SERVING.equals(data)));
    call.on("error", () => resolve(false)).on("close", () => resolve(false));
  }).finally(() => session.destroy());
}

export interface ServerOptions {
  /** All three if left out. */
  role?: "api" | "gateway" | "worker";
  config?: Config;
  env?: NodeJS.ProcessEnv;
  /** More arguments for `earmark serve`. */
  args?: string[];
}

/** One `earmark serve`. It keeps its ports across restarts, and reads `config` and `env` at each start. */
export class Server {
  process!: Process;
  private readonly runs: Process[] = [];

  private constructor(
    private readonly options: ServerOptions,
    readonly configFile: string,
    public config: Config,
    public env: NodeJS.ProcessEnv,
  ) {}

  static async prepare(dir: string, options: ServerOptions): Promise<Server> {
    const [http, grpc] = [await freePort(), await freePort()];
    const ports = { gateway: { listen: `127.0.0.1:${http}` }, api: { listen: `127.0.0.1:${grpc}` } };
    return new Server(options, join(dir, `${http}.toml`), merge(ports, options.config), { ...options.env });
  }

  get role(): ServerOptions["role"] {
    return this.options.role;
  }

  get url(): string {
    return `http://${this.config.gateway.listen}`;
  }

  /** Where the api, or a lone worker, listens. */
  get grpcUrl(): string {
    return `${this.config.tls ? "https" : "http"}://${this.config.api.listen}`;
  }

  get pid(): number {
    return this.process.pid;
  }

  /** Of every start so far. */
  get logs(): string {
    return this.runs.map(({ logs }) => logs).join("");
  }

  /** Starts it without waiting for it to be ready. */
  spawn(): Process {
    const { role, args = [] } = this.options;
    const source = role === "worker" ? ["--listen", this.config.api.listen] : ["--config", this.writeConfig()];
    const flags = [...source, ...(role ? ["--role", role] : []), ...args];
    this.process = new Process(BINARY, ["serve", ...flags], { env: this.env });
    this.runs.push(this.process);
    return this.process;
  }

  async start(): Promise<this> {
    await this.spawn().waitFor(() => this.ready());
    return this;
  }

  /** SIGKILL, or SIGTERM to drain. Gives the exit status. */
  kill(signal?: NodeJS.Signals): Promise<number | null> {
    return this.process.kill(signal);
  }

  freeze(): void {
    this.process.freeze();
  }

  thaw(): void {
    this.process.thaw();
  }

  async restart(signal?: NodeJS.Signals, changes?: Config): Promise<void> {
    await this.kill(signal);
    this.config = merge(this.config, changes);
    await this.start();
  }

  /** Runs a command such as `verify` with this server's configuration and `changes` to it. */
  command(args: string[], changes?: Config): Promise<Outcome> {
    return run(BINARY, [...args, "--config", this.writeConfig(changes)], { env: this.env });
  }

  async destroy(): Promise<void> {
    await Promise.all(this.runs.map((process) => process.destroy()));
  }

  private writeConfig(changes?: Config): string {
    const file = changes ? `${this.configFile}.${crypto.randomUUID()}.toml` : this.configFile;
    writeFileSync(file, stringify(merge(this.config, changes)));
    return file;
  }

  private ready(): Promise<boolean> {
    const { role } = this.options;
    if (role === "api" || role === "worker") return grpcReady(this.grpcUrl, role === "api");
    return fetch(`${this.url}/readyz`).then(
      (response) => response.text().then(() => response.ok),
      () => false,
    );
  }
}
