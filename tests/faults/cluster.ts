// Two replicas of each role as real processes, and the ways to hurt them.

import { setTimeout as sleep } from "node:timers/promises";
import { FREE_INPUT } from "../support/billing.ts";
import { type Config, type Earmark, type Listener, merge, type Server, times, until } from "../support/index.ts";
import type { Random } from "../support/random.ts";
import { STEP_TOKENS, TOOLS } from "./jobs.ts";
import { Link } from "./link.ts";

export const SUBMIT_WINDOW_MS = 6000;

export function clusterConfig(providerUrl: string, toolsUrl: string, leaseMs: number): Config {
  const tools = Object.entries(TOOLS).map(([name, { micros, ...rules }]) => {
    const described = { description: name, input_schema: '{"type":"object"}' };
    return [name, { kind: "http", url: `${toolsUrl}/${name}`, price: `${micros / 1e6}`, ...described, ...rules }];
  });
  return {
    turns: { lease: `${leaseMs}ms`, sweep_interval: "1s", submit_window: `${SUBMIT_WINDOW_MS}ms` },
    // As behind a load balancer. It is part of each billing block.
    gateway: { public_url: "https://earmark.example" },
    providers: { openai: { base_url: providerUrl } },
    models: { small: { ...FREE_INPUT, max_output_tokens: STEP_TOKENS } },
    tools: Object.fromEntries(tools),
    agents: { default: { tools: Object.keys(TOOLS) } },
  };
}

export interface Roles {
  api: Server[];
  worker: Server[];
  gateway: Server[];
  /** Between Postgres and the first api. */
  link: Link;
}

export async function startRoles(earmark: Earmark): Promise<Roles> {
  const link = await Link.start(earmark.postgres.port);
  earmark.defer(() => link.listener.close());
  const config = { database: { url: earmark.database.urlAt(link.listener.port) } };
  const api = [await earmark.prepareServer({ role: "api", config }), await earmark.prepareServer({ role: "api" })];
  const args = api.flatMap(({ grpcUrl }) => ["--api", grpcUrl]);
  const worker = await times(2, () => earmark.addServer({ role: "worker", args }));
  const gateway = await times(2, async (index) => {
    api[index].config = merge(api[index].config, { api: { workers: worker.map(({ grpcUrl }) => grpcUrl) } });
    await api[index].start();
    return earmark.addServer({ role: "gateway", config: { gateway: { api_url: api[index].grpcUrl } } });
  });
  return { api, worker, gateway, link };
}

/** Each fault returns once what it broke is back. An outage lasts up to two leases, so only some end in takeover. */
export function faults(
  { postgres }: Earmark,
  { link, ...roles }: Roles,
  provider: Listener,
  random: Random,
  leaseMs: number,
): [string, () => Promise<unknown>][] {
  const outage = (): Promise<void> => sleep(random.between(0, 2 * leaseMs));
  const stop = (servers: Server[], signal: NodeJS.Signals) => async () => {
    const server = random.pick(servers);
    if (!server.process.alive) throw new Error(`a ${server.role} died by itself: ${server.logs.slice(-500)}`);
    await server.kill(signal);
    if (signal === "SIGKILL") await outage();
    await server.start();
  };
  const freeze = (servers: Server[]) => async () => {
    const server = random.pick(servers);
    server.freeze();
    await outage();
    server.thaw();
  };
  const loseReplies = async (): Promise<void> => {
    for (let round = 0; round < 3; round++) {
      // The api repeats a commit at once, so it takes two losses in a row to reach its callers.
      link.repliesToLose = random.between(1, 2);
      await until(() => link.repliesToLose === 0, 2 * leaseMs).catch(() => {});
    }
  };
  return Object.entries({
    "kill api": stop(roles.api, "SIGKILL"),
    "kill worker": stop(roles.worker, "SIGKILL"),
    "kill gateway": stop(roles.gateway, "SIGKILL"),
    "drain api": stop(roles.api, "SIGTERM"),
    "freeze api": freeze(roles.api),
    "freeze worker": freeze(roles.worker),
    "freeze gateway": freeze(roles.gateway),
    "restart postgres": () => postgres.restart(),
    "crash postgres": () => postgres.crash().then(() => postgres.resume()),
    "lose commit replies": loseReplies,
    "cut one api off postgres": async () => {
      link.isDown = true;
      link.listener.disconnect();
      await outage();
      link.isDown = false;
    },
    "break provider streams": async () => provider.disconnect(),
  });
}
