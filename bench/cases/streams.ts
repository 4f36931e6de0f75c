// The memory of running turns whose model has paused, each with a reader on a connection of its own.

import { deploy } from "../support/deployment.ts";
import { bodyOf, COMPLETED, open, rotation, turn } from "../support/http.ts";
import { repeat } from "../support/measure.ts";
import { message } from "../support/model.ts";
import { size } from "../support/options.ts";
import { residentMiB } from "../support/proc.ts";
import { type Row, table } from "../support/table.ts";

function hold(count: number): Promise<Row> {
  return deploy(async (deployment) => {
    const next = rotation(await deployment.accounts(10));
    await repeat(() => turn(next()), { rounds: 20 });
    const before = deployment.pids.map((pid) => residentMiB(pid));
    const answers: Promise<Buffer>[] = [];
    const begin = async (): Promise<void> => {
      answers.push(bodyOf(await open(next(), "/v1/turns", { message: message({ pause: true }) })));
    };
    await repeat(begin, { rounds: count, clients: 50 });
    await deployment.model.gate.reached(count);
    const [api, worker] = deployment.pids.map((pid, index) => (1024 * (residentMiB(pid) - before[index])) / count);
    const total = residentMiB(...deployment.pids);

    deployment.model.gate.open();
    const broken = (await Promise.all(answers)).find((answer) => !answer.includes(COMPLETED));
    if (broken) throw new Error(`A stream did not complete: ${broken}`);
    return { streams: count, "KiB each": api + worker, "in the api": api, "in the worker": worker, "total MiB": total };
  });
}

export async function streams(): Promise<void> {
  const rows: Row[] = [];
  for (const count of size([500, 5000], [500])) rows.push(await hold(count));
  table("Resident memory that open streams add to a fresh server:", rows);
}
