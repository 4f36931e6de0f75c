// One run of the fault test: set up, load and hurt, then judge.

import { Earmark, type Listener, serveHttp, times, until } from "../support/index.ts";
import { Random } from "../support/random.ts";
import { breakDatabase, repeatingProxy } from "./breaks.ts";
import { clusterConfig, faults, startRoles } from "./cluster.ts";
import { Findings, type Rule, tally } from "./findings.ts";
import type { Account, Job } from "./jobs.ts";
import { Judge } from "./judge.ts";
import { Lane, type Scene, watched } from "./load.ts";
import { modelProvider, toolServer } from "./outside.ts";

export interface Settings {
  /** Decides the faults and each lane's work. How they interleave is up to the machine. */
  seed: number;
  /** The load goes on until both counts are reached, or `seconds` have passed. */
  turns: number;
  faults: number;
  seconds: number;
  lanes: number;
  leaseMs: number;
  patienceMs: number;
  broken?: Rule;
  onFault?: (name: string, turns: number) => void;
}

export interface Report {
  turns: number;
  faults: Record<string, number>;
  outcomes: Record<string, number>;
  takeovers: number;
  findings: Findings;
}

export async function runFaults(settings: Settings): Promise<Report> {
  const [jobs, findings] = [new Map<string, Job>(), new Findings()];
  const [provider, tools] = [await serveHttp(modelProvider(jobs)), await serveHttp(toolServer(findings))];
  const repeater = settings.broken === "repeated calls" ? await serveHttp(repeatingProxy(tools.url)) : undefined;
  const config = clusterConfig(provider.url, (repeater ?? tools).url, settings.leaseMs);
  // Only processes crash here, and with fsync each recovery would spend seconds on flushing the whole cluster.
  const earmark = await Earmark.start({ config, postgres: { fsync: "off" }, serve: false });
  earmark.defer(() => Promise.all([provider.close(), tools.close(), repeater?.close()]));
  try {
    return await exercise(earmark, provider, { jobs, findings }, settings);
  } finally {
    await earmark.stop().catch((error) => findings.add("surprises", error.message.slice(0, 500)));
  }
}

async function exercise(
  earmark: Earmark,
  provider: Listener,
  { jobs, findings }: Pick<Scene, "jobs" | "findings">,
  settings: Settings,
): Promise<Report> {
  const roles = await startRoles(earmark);
  if (settings.broken) await breakDatabase(earmark.database, settings.broken);
  const ports = roles.gateway.map(({ url }) => Number(new URL(url).port));
  const accounts = await times(20, (index) => openAccount(earmark, index < 2));
  const scene = { ports, accounts, jobs, findings, patienceMs: settings.patienceMs };

  const random = new Random(settings.seed);
  const lanes = Array.from({ length: settings.lanes }, () => new Lane(scene, new Random(random.between(0, 2 ** 30))));
  const deadline = Date.now() + settings.seconds * 1000;
  let hurting = true;
  // Some jobs never become turns, such as the later nodes of a cancelled run.
  const enough = 1.01 * settings.turns;
  const goOn = (): boolean => Date.now() < deadline && (hurting || jobs.size < enough);
  const load = Promise.all(lanes.map((lane) => lane.runWhile(goOn)));

  // Every kind comes once before any comes again, and they are spread evenly over the turns.
  const kinds = faults(earmark, roles, provider, random, settings.leaseMs);
  const [deck, injected] = [[] as typeof kinds, {}];
  try {
    for (let count = 1; count <= settings.faults; count++) {
      const due = (count * settings.turns) / (settings.faults + 1);
      await until(() => jobs.size >= due || !goOn(), Number.POSITIVE_INFINITY);
      if (!goOn()) break;
      if (count === Math.ceil(settings.faults / 2)) await watched(scene, earmark.verify());
      if (deck.length === 0) deck.push(...random.shuffled(kinds));
      const [[name, inject]] = deck.splice(0, 1);
      settings.onFault?.(name, jobs.size);
      await inject();
      tally(injected, name);
    }
  } finally {
    hurting = false;
    await load;
  }

  const judge = new Judge(earmark, scene);
  await judge.examine();
  const [{ turns, takeovers }] = await earmark.database.sql(
    "SELECT count(*)::int AS turns, count(*) FILTER (WHERE attempt > 1)::int AS takeovers FROM turns",
  );
  return { turns, takeovers, faults: injected, outcomes: judge.outcomes, findings };
}

async function openAccount(earmark: Earmark, poor: boolean): Promise<Account> {
  const granted = poor ? 500 : 1e12;
  const { accountId, key = "" } = await earmark.account({ credits: granted });
  return { accountId, key, poor, granted };
}
