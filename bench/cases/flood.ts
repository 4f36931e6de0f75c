// One account's turns while another floods the server.

import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { model, Process } from "../../tests/support/index.ts";
import { deploy } from "../support/deployment.ts";
import { type Caller, turn } from "../support/http.ts";
import { quantile, repeat } from "../support/measure.ts";
import type { Tally } from "../support/open-loop.ts";
import { size } from "../support/options.ts";
import { type Row, table } from "../support/table.ts";

const FLOODER = fileURLToPath(new URL("../support/flooder.ts", import.meta.url));
const SECONDS = size(8, 1);

async function latency(user: Caller, seconds: number): Promise<Row> {
  const walls = await repeat(() => turn(user), { seconds });
  return { "quiet turns": walls.length, "median ms": quantile(walls, 0.5), "p99 ms": quantile(walls, 0.99) };
}

export async function flood(): Promise<void> {
  const flooder = new Process(process.execPath, ["--import", "tsx", FLOODER]);
  await flooder.waitFor(() => flooder.stdout.includes("\n"));
  const config = {
    providers: { flood: { kind: "openai", base_url: `${flooder.stdout.trim()}/v1` } },
    models: { flood: model({ provider: "flood" }) },
    agents: { flood: { model: "flood" } },
  };
  await deploy(async (deployment) => {
    const [quiet, { url, key }] = await deployment.accounts(2);
    await latency(quiet, SECONDS / 16);
    const alone = await latency(quiet, SECONDS / 4);

    const order = { caller: { url, key }, agent: "flood", rate: size(10_000, 200), seconds: SECONDS };
    flooder.child.stdin?.end(JSON.stringify(order));
    await sleep(1000 * (SECONDS / 4));
    const beside = await latency(quiet, 0.75 * SECONDS);
    const { status, stdout, stderr } = await flooder.result();
    if (status !== 0) throw new Error(`The flood ended with ${status}:\n${stderr}`);
    const { offered, served, shed, failed }: Tally = JSON.parse(stdout.split("\n")[1]);
    table("A quiet account's turns, one at a time. The flood's generator also takes CPU from the server:", [
      { "flood offered/s": 0, "served/s": 0, "shed/s": 0, "failed/s": 0, ...alone },
      { "flood offered/s": offered, "served/s": served, "shed/s": shed, "failed/s": failed, ...beside },
    ]);
  }, config).finally(() => flooder.destroy());
}
