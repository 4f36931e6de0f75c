import { rm } from "node:fs/promises";
import { Client } from "./client.ts";
import { ADMIN_KEY, baseConfig, type Config, merge, SECRETS } from "./config.ts";
import { Database } from "./database.ts";
import { DatabaseProxy } from "./database-proxy.ts";
import type { ToolCall } from "./dialects.ts";
import { Grpc } from "./grpc.ts";
import { Postgres } from "./postgres.ts";
import { temporaryFolder } from "./process.ts";
import { Provider, type Script } from "./provider.ts";
import { Server, type ServerOptions } from "./server.ts";
import type { Json, Stream } from "./stream.ts";
import { Tools } from "./tools.ts";
import { User } from "./user.ts";
import { Gate } from "./waiting.ts";

export interface Options {
  /** Merged into `baseConfig`, for every server. */
  config?: Config | ((earmark: Earmark) => Config | Promise<Config>);
  env?: NodeJS.ProcessEnv;
  /** Settings for a cluster of its own, which `postgres` can stop and restart. `{}` will do. */
  postgres?: Record<string, string>;
  /** Puts `proxy` between the servers and Postgres. */
  proxy?: boolean;
  /** False leaves it to the test to add servers. */
  serve?: boolean;
}

export interface ToolOutcome {
  stream: Stream;
  script: Script;
  result: Json;
  told: Json;
}

/** A deployment: a database, a scripted provider and tools, and any number of servers. */
export class Earmark {
  readonly servers: Server[] = [];
  dir!: string;
  database!: Database;
  provider!: Provider;
  tools!: Tools;
  postgres!: Postgres;
  proxy!: DatabaseProxy;
  private config!: Config;
  private readonly cleanups: (() => unknown)[] = [];

  private constructor(private readonly options: Options) {}

  static async start(options: Options = {}): Promise<Earmark> {
    const earmark = new Earmark(options);
    try {
      await earmark.setUp();
      return earmark;
    } catch (error) {
      await earmark.cleanUp();
      throw error;
    }
  }

  /** The first server. */
  get server(): Server {
    return this.servers[0];
  }

  /** The first gateway. */
  get url(): string {
    return (this.servers.find(({ role }) => !role || role === "gateway") ?? this.server).url;
  }

  get admin(): Client {
    return this.client(ADMIN_KEY);
  }

  client(credential?: string, { url }: { url: string } = this): Client {
    return new Client(url, credential);
  }

  grpc(credential?: string): Grpc {
    return new Grpc(this.server.grpcUrl, credential ? { authorization: `Bearer ${credential}` } : {});
  }

  /** The first user of a new account. The other fields go to `POST /v1/admin/accounts`. */
  async account({ credits = 10_000_000, ...fields }: Config = {}): Promise<User> {
    const made = await this.admin.ok("POST", "/v1/admin/accounts", { name: "Customer", ...fields });
    const user = new User(this.admin, made);
    if (credits > 0) await user.credit(credits);
    return user;
  }

  /** A running turn that has said "One", and says " two." once its gate opens. */
  async pausedTurn(user: Client, fields: object = {}): Promise<{ stream: Stream; gate: Gate; script: Script }> {
    const gate = new Gate();
    const script = this.provider.script({ text: ["One", gate, " two."] });
    const stream = await user.submit({ message: script.message, ...fields });
    await stream.event("text");
    return { stream, gate, script };
  }

  /** A turn, just begun, in which the model makes these calls at once and then answers. */
  async callTools(
    user: Client,
    toolCalls: ToolCall[],
    fields: object = {},
  ): Promise<{ stream: Stream; script: Script }> {
    const script = this.provider.script({ toolCalls });
    return { stream: await user.submit({ message: script.message, ...fields }), script };
  }

  /** Runs a turn with one call to its end. `result` is the tool_result event, and `told` what the model then read. */
  async callTool(user: Client, name: string, input?: unknown, fields?: object): Promise<ToolOutcome> {
    const { stream, script } = await this.callTools(user, [{ name, arguments: input }], fields);
    const [result] = (await stream.end()).all("tool_result");
    return { stream, script, result, told: script.requests[1]?.body.messages.at(-1).content };
  }

  /** A replica, or one role, that has not been started. */
  async prepareServer(options: ServerOptions = {}): Promise<Server> {
    const env = { PATH: process.env.PATH, ...SECRETS, ...this.options.env, ...options.env };
    const server = await Server.prepare(this.dir, { ...options, env, config: merge(this.config, options.config) });
    this.servers.push(server);
    this.defer(() => server.destroy());
    return server;
  }

  async addServer(options?: ServerOptions): Promise<Server> {
    return (await this.prepareServer(options)).start();
  }

  /** Runs `cleanup` at the end, the last one first. */
  defer(cleanup: () => unknown): void {
    this.cleanups.unshift(cleanup);
  }

  /** Throws if `earmark verify` finds a broken rule. */
  async verify(): Promise<void> {
    const { status, stdout, stderr } = await this.server.command(["verify"], { database: { url: this.database.url } });
    if (status !== 0) throw new Error(`earmark verify ended with ${status}:\n${stdout}${stderr}`);
  }

  /** Verifies the database, checks that no server panicked, and removes everything. */
  async stop(): Promise<void> {
    try {
      if (this.servers.some((server) => server.process)) await this.verify();
      const panic = this.servers.map(({ logs }) => logs.match(/panicked at.*\n.*/)).find(Boolean);
      if (panic) throw new Error(`A server ${panic}`);
    } finally {
      if (process.env.TEST_LOGS) for (const { logs } of this.servers) console.error(logs);
      await this.cleanUp();
    }
  }

  private async setUp(): Promise<void> {
    const { config, postgres, proxy, serve = true } = this.options;
    this.dir = temporaryFolder("test");
    this.defer(() => rm(this.dir, { recursive: true, force: true }));

    const shared = postgres ? undefined : process.env.TEST_POSTGRES_URL;
    if (!shared) this.postgres = await Postgres.start(postgres);
    this.defer(() => this.postgres?.remove());
    this.database = await Database.create(shared ?? this.postgres.url);
    this.defer(() => (shared ? this.database.drop() : this.database.pool.end()));
    if (proxy) this.proxy = await DatabaseProxy.start(Number(new URL(this.database.url).port));
    [this.provider, this.tools] = [await Provider.start(), await Tools.start()];
    this.defer(() => Promise.all([this.proxy?.close(), this.provider.close(), this.tools.close()]));

    const url = proxy ? this.database.urlAt(this.proxy.port) : this.database.url;
    const base = { data_dir: this.dir, database: { url }, ...baseConfig(this.provider.url) };
    this.config = merge(base, typeof config === "function" ? await config(this) : config);
    if (serve) await this.addServer();
  }

  private async cleanUp(): Promise<void> {
    for (const cleanup of this.cleanups.splice(0)) await cleanup();
  }
}
