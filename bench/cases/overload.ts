// Ten times what the server can take. The generator shares the server's cores and could not offer ten times the
// rate of short turns, so each case lowers the capacity, in the way that its row names. No limit is changed.

import { deploy } from "../support/deployment.ts";
import { rotation, turn } from "../support/http.ts";
import { measure } from "../support/measure.ts";
import { message } from "../support/model.ts";
import { offer } from "../support/open-loop.ts";
import { size } from "../support/options.ts";
import { watchPeak } from "../support/proc.ts";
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
  { limit: "Postgres waits 2 ms at each write of a turn", accounts: 1, sql: SLOW_DATABASE },
  { limit: "Postgres waits 2 ms at each write of a turn", accounts: 100, sql: SLOW_DATABASE },
  { limit: "answers of 3,000 chunks fill the api's CPU", accounts: 100, chunks: 3000 },
];

function overwhelm({ limit, accounts, sql, chunks }: Case): Promise<Row> {
  return deploy(async (deployment) => {
    const callers = await (await Seed.start(deployment)).growAccounts(accounts);
    const next = rotation(callers);
    if (sql) await deployment.earmark.database.sql(sql);
    const text = message({ chunks });
    const peak = (await measure(deployment, () => turn(next(), text), 6, size(32, 4))).perSecond;
    const memory = watchPeak(...deployment.pids);
    const tally = await offer({ callers, body: { message: text }, rate: 10 * peak, seconds: size(40, 1) });
    return {
      limit,
      accounts,
      "peak/s": peak,
      offered: percent(tally.offered, peak),
      served: percent(tally.served, peak),
      "shed/s": tally.shed,
      "failed/s": tally.failed,
      "served in ms": tally.servedMs,
      "shed in ms": tally.shedMs,
      "peak MiB": memory(),
    };
  });
}

export async function overload(): Promise<void> {
  const rows: Row[] = [];
  for (const each of CASES) rows.push(await overwhelm(each));
  table("Open-loop load that aims at 1000% of the closed-loop peak. Offered is what was really sent:", rows);
}
