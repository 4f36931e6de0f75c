// The CLI's time to first text, against a plain request on a new connection.

import { Agent } from "node:http";
import type { Readable } from "node:stream";
import { BINARY, Process } from "../../tests/support/index.ts";
import { environment } from "../interfaces/programs.ts";
import { deploy } from "../support/deployment.ts";
import { open } from "../support/http.ts";
import { quantile } from "../support/measure.ts";
import { CHUNK, message } from "../support/model.ts";
import { size } from "../support/options.ts";
import { table } from "../support/table.ts";

/** Reads the output to its end, and gives the ms from the start to the first text. */
async function firstText(start: () => Readable | Promise<Readable>): Promise<number> {
  const began = performance.now();
  let found: number | undefined;
  for await (const part of await start()) if (part.includes(CHUNK.trim())) found ??= performance.now() - began;
  if (found === undefined) throw new Error("No text came");
  return found;
}

export function cli(): Promise<void> {
  return deploy(async (deployment) => {
    const user = await deployment.account();
    const output = (command: string, ...args: string[]): Readable =>
      new Process(command, args, { env: environment(user) }).child.stdout as Readable;
    const ways = Object.entries({
      "a plain HTTP request": () => open(user, "/v1/turns", { message: message() }, new Agent()),
      "`earmark chat`": () => output(BINARY, "chat", message()),
      "`echo`, for the cost of starting any program": () => output("/bin/echo", CHUNK),
    }).map(([way, start]) => ({ way, start, waits: [] as number[] }));

    for (let round = 0; round < size(100, 3); round++) {
      for (const { start, waits } of ways) waits.push(await firstText(start));
    }
    const rows = ways.map(({ way, waits }) => ({
      way,
      "median ms": quantile(waits, 0.5),
      "p95 ms": quantile(waits, 0.95),
    }));
    table("Time to first text:", rows);
  });
}
