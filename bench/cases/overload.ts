// Ten times what the server can take, with each of the things that can run out. No limit is changed.
// The api, the worker and Postgres have one core, so that the generator's own CPU is not taken from them.

import { deploy } from "../support/deployment.ts";
import { type Load, offer, type Tally } from "../support/load.ts";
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
  /** The gateway is a process of its own, beside the generator. */
  isApart?: boolean;
}

const CASES: Case[] = [
  { turns: "100 chunks", tenTimes: "the clients", accounts: 1 },
  { turns: "100 chunks", tenTimes: "the clients", accounts: 100 },
  { turns: "100 chunks, gateway apart", tenTimes: "the clients", accounts: 100, isApart: true },
  { turns: "100 chunks, Postgres 2 ms slower a write", tenTimes: "the rate", accounts: 100, sql: SLOW_DATABASE },
  { turns: "3,000 chunks", tenTimes: "the rate", accounts: 100, answer: { chunks: 3000 } },
  { turns: "100 chunks", tenTimes: "the rate", accounts: 100 },
];

type Round = Tally & { peak: number };

/** The peak is measured again before each flood, because a shared machine's speed drifts. */
async function round(load: Pick<Load, "callers" | "body">, tenTimes: Case["tenTimes"]): Promise<Round> {
  let peak = 0;
  for (const clients of CLIENTS) {
    peak = Math.max(peak, (await offer({ ...load, pace: { clients }, seconds: size(6, 1) })).served);
  }
  const pace = tenTimes === "the rate" ? { rate: 10 * peak } : { clients: 10 * Math.max(...CLIENTS) };
  return { peak, ...(await offer({ ...load, pace, seconds: size(24, 1) })) };
}

function overwhelm({ turns, tenTimes, accounts, answer = SHORT, sql, isApart }: Case): Promise<Row> {
  return deploy(async (deployment) => {
    const { earmark, pids } = deployment;
    const gateway = { api_url: earmark.server.grpcUrl };
    const { url, pid } = isApart ? await earmark.addServer({ role: "gateway", config: { gateway } }) : earmark.server;
    const callers = (await (await Seed.start(deployment)).growAccounts(accounts)).map(({ key }) => ({ url, key }));
    if (sql) await earmark.database.sql(sql);
    const [memory, postgres, rounds] = [watchPeak(...new Set([...pids, pid])), earmark.postgres.process, [] as Round[]];
    await withCoreFor([...pids, postgres.pid, ...postgres.children()], isApart ? [pid] : [], async () => {
      const load = { callers, body: { message: message(answer) } };
      while (rounds.length < size(3, 1)) rounds.push(await round(load, tenTimes));
    });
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
  });
}

export async function overload(): Promise<void> {
  const rows: Row[] = [];
  for (const each of CASES) rows.push(await overwhelm(each));
  table(`Ten times the load. The peak is the best rate of ${CLIENTS.join(" or ")} clients:`, rows);
}
