// Ten times what the server can take, with each of the things that can run out. No limit is changed.
// The api, the worker and Postgres have one core, so that the generator's own CPU is not taken from them.

import { setTimeout as sleep } from "node:timers/promises";
import { deploy } from "../support/deployment.ts";
import { type Load, type ModelApart, offer, type Tally, withModelApart } from "../support/load.ts";
import { message, type Request } from "../support/model.ts";
import { size } from "../support/options.ts";
import { watchPeak, withCoreFor } from "../support/proc.ts";
import { Seed } from "../support/seed.ts";
import { percent, type Row, table } from "../support/table.ts";

const SLOW_DATABASE = `
  CREATE FUNCTION seed.dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.002); RETURN NEW; END';
  CREATE TRIGGER dawdle BEFORE INSERT OR UPDATE ON turns FOR EACH ROW EXECUTE FUNCTION seed.dawdle()`;

const SHORT: Request = { chunks: 100, singly: true, bytes: 200 };
const CLIENTS = size([64, 256], [4]);

interface Case {
  turns: string;
  /** Clients ask again as soon as they have any reply. A rate takes no notice of replies. */
  tenTimes: "the clients" | "the rate";
  accounts: number;
  answer?: Request;
  sql?: string;
  /** The gateway is a process of its own, beside the generator. The model makes room by joining the api. */
  isApart?: boolean;
}

const CASES: Case[] = [
  { turns: "100 chunks", tenTimes: "the clients", accounts: 1 },
  { turns: "100 chunks", tenTimes: "the clients", accounts: 100 },
  { turns: "100 chunks, gateway apart", tenTimes: "the clients", accounts: 100, isApart: true },
  { turns: "100 chunks, Postgres 2 ms slower a write", tenTimes: "the rate", accounts: 100, sql: SLOW_DATABASE },
  { turns: "3,000 chunks", tenTimes: "the rate", accounts: 100, answer: { chunks: 3000 } },
  { turns: "100 chunks, gateway apart", tenTimes: "the rate", accounts: 1, isApart: true },
  { turns: "100 chunks, gateway apart", tenTimes: "the rate", accounts: 100, isApart: true },
  { turns: "100 chunks", tenTimes: "the rate", accounts: 100 },
];

type Work = Pick<Load, "callers" | "body">;
type Round = Tally & { peak: number };

async function peakOf(work: Work): Promise<number> {
  let peak = 0;
  for (const clients of CLIENTS) {
    peak = Math.max(peak, (await offer({ ...work, pace: { clients }, seconds: size(5, 1) })).served);
  }
  return peak;
}

/** Each flood is held against the peaks before and after it, because a shared machine's speed drifts. */
async function floods(work: Work, tenTimes: Case["tenTimes"]): Promise<Round[]> {
  const rounds: Round[] = [];
  let before = await peakOf(work);
  while (rounds.length < size(3, 1)) {
    const pace = tenTimes === "the rate" ? { rate: 10 * before } : { clients: 10 * Math.max(...CLIENTS) };
    const tally = await offer({ ...work, pace, seconds: size(24, 1) });
    // Until the server has forgotten the flood, it would not show its peak.
    await sleep(size(7000, 0));
    const after = await peakOf(work);
    rounds.push({ peak: (before + after) / 2, ...tally });
    before = after;
  }
  return rounds;
}

function overwhelm({ turns, tenTimes, accounts, answer = SHORT, sql, isApart }: Case, model: ModelApart): Promise<Row> {
  const config = { providers: { openai: { base_url: model.baseUrl } } };
  return deploy(async (deployment) => {
    const { earmark, pids } = deployment;
    const gateway = { api_url: earmark.server.grpcUrl };
    const { url, pid } = isApart ? await earmark.addServer({ role: "gateway", config: { gateway } }) : earmark.server;
    const callers = (await (await Seed.start(deployment)).growAccounts(accounts)).map(({ key }) => ({ url, key }));
    if (sql) await earmark.database.sql(sql);
    const [memory, postgres] = [watchPeak(...new Set([...pids, pid])), earmark.postgres.process];
    const server = [...pids, postgres.pid, ...postgres.children()];
    const [near, far] = isApart ? [[...server, model.pid], [pid]] : [server, [model.pid]];
    const rounds = await withCoreFor(near, far, () =>
      floods({ callers, body: { message: message(answer) } }, tenTimes),
    );
    const mean = (key: keyof Round): number => rounds.reduce((sum, one) => sum + one[key], 0) / rounds.length;
    return {
      turns,
      "ten times": tenTimes,
      accounts,
      "peak/s": mean("peak"),
      sent: percent(mean("offered"), mean("peak")),
      served: percent(mean("served"), mean("peak")),
      "in each round": rounds.map(({ served, peak }) => percent(served, peak)).join(" "),
      "failed/s": mean("failed"),
      "served in ms": mean("servedMs"),
      "shed in ms": mean("shedMs"),
      "peak MiB": memory(),
    };
  }, config);
}

export async function overload(): Promise<void> {
  const rows: Row[] = [];
  for (const each of CASES) rows.push(await withModelApart((model) => overwhelm(each, model)));
  table(`Ten times the load. The peak is the best rate of ${CLIENTS.join(" or ")} clients:`, rows);
}
