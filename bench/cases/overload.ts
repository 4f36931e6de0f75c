// Ten times what the server can take, with each of the things that can run out. No limit is changed.
// The api, the worker and Postgres have one core, so that the generator's own CPU is not taken from them.

import { deploy } from "../support/deployment.ts";
import { type Load, offer, type Tally } from "../support/load.ts";
import { message } from "../support/model.ts";
import { size } from "../support/options.ts";
import { watchPeak, withCoreFor } from "../support/proc.ts";
import { Seed } from "../support/seed.ts";
import { percent, type Row, table } from "../support/table.ts";

const SLOW_DATABASE = `
  CREATE FUNCTION seed.dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.002); RETURN NEW; END';
  CREATE TRIGGER dawdle BEFORE INSERT OR UPDATE ON turns FOR EACH ROW EXECUTE FUNCTION seed.dawdle()`;

interface Case {
  limit: string;
  accounts: number;
  sql?: string;
  chunks?: number;
}

const CASES: Case[] = [
  { limit: "CPU, on answers of 100 chunks", accounts: 1, chunks: 100 },
  { limit: "CPU, on answers of 100 chunks", accounts: 100, chunks: 100 },
  { limit: "Postgres waits 2 ms at each write of a turn", accounts: 1, sql: SLOW_DATABASE },
  { limit: "Postgres waits 2 ms at each write of a turn", accounts: 100, sql: SLOW_DATABASE },
  { limit: "CPU, on answers of 3,000 chunks", accounts: 100, chunks: 3000 },
];

/** The peak is measured again before each flood, because a shared machine's speed drifts. */
async function round(load: Pick<Load, "callers" | "body">): Promise<Tally & { peak: number }> {
  let peak = 0;
  for (const clients of size([64, 256], [4])) {
    peak = Math.max(peak, (await offer({ ...load, pace: { clients }, seconds: size(6, 1) })).served);
  }
  return { peak, ...(await offer({ ...load, pace: { rate: 10 * peak }, seconds: size(20, 1) })) };
}

function overwhelm({ limit, accounts, sql, chunks }: Case): Promise<Row> {
  return deploy(async (deployment) => {
    const { database, postgres } = deployment.earmark;
    const callers = await (await Seed.start(deployment)).growAccounts(accounts);
    if (sql) await database.sql(sql);
    const memory = watchPeak(...deployment.pids);
    const rounds: Awaited<ReturnType<typeof round>>[] = [];
    await withCoreFor([...deployment.pids, postgres.process.pid, ...postgres.process.children()], async () => {
      while (rounds.length < size(3, 1)) rounds.push(await round({ callers, body: { message: message({ chunks }) } }));
    });
    const mean = (key: keyof Tally | "peak"): number => rounds.reduce((sum, one) => sum + one[key], 0) / rounds.length;
    return {
      limit,
      accounts,
      "peak/s": mean("peak"),
      offered: percent(mean("offered"), mean("peak")),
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
  table("Open-loop load that aims at 1000% of the best closed-loop rate. Offered is what was really sent:", rows);
}
