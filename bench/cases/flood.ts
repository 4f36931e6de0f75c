// Other accounts' turns while one floods the server.

import { setTimeout as sleep } from "node:timers/promises";
import { model } from "../../tests/support/index.ts";
import { deploy } from "../support/deployment.ts";
import { type Caller, rotation, turn } from "../support/http.ts";
import { type ModelApart, offer, withModelApart } from "../support/load.ts";
import { quantile, repeat } from "../support/measure.ts";
import { message } from "../support/model.ts";
import { size } from "../support/options.ts";
import { type Row, table } from "../support/table.ts";

const SECONDS = size(8, 1);

/** Each user sends one turn at a time. A refusal fails the benchmark. */
async function latency(users: Caller[], seconds: number): Promise<Row> {
  const next = rotation(users);
  const walls = await repeat(() => turn(next()), { seconds, clients: users.length });
  return { "quiet turns": walls.length, "median ms": quantile(walls, 0.5), "p99 ms": quantile(walls, 0.99) };
}

async function floodWith({ baseUrl }: ModelApart): Promise<void> {
  const config = {
    providers: { flood: { kind: "openai", base_url: baseUrl } },
    models: { flood: model({ provider: "flood" }) },
    agents: { flood: { model: "flood" } },
  };
  await deploy(async (deployment) => {
    const [flooder, ...others] = await deployment.accounts(51);
    const rows: Row[] = [];
    for (const quiet of [others.slice(0, 1), others]) {
      const row = { "quiet accounts": quiet.length, "flood sent/s": 0, "served/s": 0, "shed/s": 0, "failed/s": 0 };
      await latency(quiet, SECONDS / 16);
      rows.push({ ...row, ...(await latency(quiet, SECONDS / 4)) });

      const body = { agent: "flood", message: message() };
      const flooding = offer({ callers: [flooder], body, pace: { rate: size(5000, 200) }, seconds: SECONDS });
      await sleep(1000 * (SECONDS / 4));
      const beside = await latency(quiet, 0.75 * SECONDS);
      const { offered, served, shed, failed } = await flooding;
      rows.push({ ...row, "flood sent/s": offered, "served/s": served, "shed/s": shed, "failed/s": failed, ...beside });
    }
    table("Quiet accounts' turns. The flood's generator also takes CPU from the server:", rows);
  }, config);
}

export function flood(): Promise<void> {
  return withModelApart(floodWith);
}
