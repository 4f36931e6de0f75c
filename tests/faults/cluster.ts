// Two replicas of each role as real processes, and the ways to hurt them.

import { setTimeout as sleep } from "node:timers/promises";
import { FREE_INPUT } from "../support/billing.ts";
import { type Config, type Earmark, type Listener, merge, type Server, times } from "../support/index.ts";
import type { Random } from "../support/random.ts";
import { STEP_TOKENS, TOOLS } from "./jobs.ts";

export const SUBMIT_WINDOW_MS = 6000;

export function clusterConfig(providerUrl: string, toolsUrl: string, leaseMs: number): Config {
  const tools = Object.entries(TOOLS).map(([name, { micros, ...rules }]) => {
    const described = { description: name, input_schema: '{"type":"object"}' };
    return [name, { kind: "http", url: `${toolsUrl}/${name}`, price: `${micros / 1e6}`, ...described, ...rules }];
  });
  return {
    turns: { lease: `${leaseMs}ms`, submit_window: `${SUBMIT_WINDOW_MS}ms` },
    // As behind a load balancer. It is part of each billing block.
    gateway: { public_url: "https://earmark.example" },
    providers: { openai: { base_url: providerUrl } },
    models: { small: { ...FREE_INPUT, max_output_tokens: STEP_TOKENS } },
    tools: Object.fromEntries(tools),
    agents: { default: { tools: Object.keys(TOOLS) } },
  };
}

export type Roles = Record<"api" | "worker" | "gateway", Server[]>;

/** The first api reaches Postgres through the proxy, and the second directly. */
export async function startRoles(earmark: Earmark): Promise<Roles> {
  const direct = { database: { url: earmark.database.url } };
  const api = [
    await earmark.prepareServer({ role: "api" }),
    await earmark.prepareServer({ role: "api", config: direct }),
  ];
  const args = api.flatMap(({ grpcUrl }) => ["--api", grpcUrl]);
  const worker = await times(2, () => earmark.addServer({ role: "worker", args }));
  const gateway = await times(2, async (index) => {
    api[index].config = merge(api[index].config, { api: { workers: worker.map(({ grpcUrl }) => grpcUrl) } });
    await api[index].start();
    return earmark.addServer({ role: "gateway", config: { gateway: { api_url: api[index].grpcUrl } } });
  });
  return { api, worker, gateway };
}

/** Each fault returns once what it broke is back. An outage lasts up to two leases, so only some end in takeover. */
export function faults(
  { postgres, proxy }: Earmark,
  roles: Roles,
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
    const cuts = times(3, () => proxy.cutAfterCommit(/apply_batch/));
    await Promise.race([cuts, sleep(2 * leaseMs)]);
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
      proxy.cut();
      await outage();
      proxy.restore();
    },
    "break provider streams": async () => provider.disconnect(),
  });
}
