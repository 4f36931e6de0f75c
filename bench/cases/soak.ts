// Memory over a long run of mixed work at a modest, steady rate.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { runWithFile, type User } from "../../tests/support/index.ts";
import { agentNode, restingRun, startRun, toolNode } from "../../tests/support/runs.ts";
import { deploy } from "../support/deployment.ts";
import { call, rotation, turn } from "../support/http.ts";
import { measureCold } from "../support/measure.ts";
import { message } from "../support/model.ts";
import { KB, options, size } from "../support/options.ts";
import { residentMiB } from "../support/proc.ts";
import { type Row, table } from "../support/table.ts";

const CLIENTS = 8;
const PAUSE_MS = 100;

const JOBS: ((user: User) => Promise<unknown>)[] = [
  (user) => turn(user),
  (user) => turn(user, message({ tools: 3, chunks: 500 })),
  async (user) => {
    const sessionId = randomUUID();
    for (let number = 0; number < 3; number++) await turn(user, message({ bytes: 2 * KB }), { sessionId });
    await user.ok("DELETE", `/v1/sessions/${sessionId}`);
  },
  async (user) => {
    const sessionId = randomUUID();
    await runWithFile(user, message(), { name: "notes.txt", data: "note ".repeat(10 * KB) }, { sessionId });
    await user.ok("DELETE", `/v1/sessions/${sessionId}`);
  },
  async (user) => {
    const stream = await user.submit(message({ pause: true }));
    await stream.event("text");
    await user.ok("POST", `/v1/turns/${stream.turnId}/cancel`, {});
    await stream.end();
  },
  async (user) => {
    const nodes = [toolNode("find", "lookup"), agentNode("write", message(), { after: ["find"] })];
    await restingRun(user, await startRun(user, nodes), "completed");
  },
  (user) => call(user, "/v1/turns"),
];

export function soak(): Promise<void> {
  return deploy(async (deployment) => {
    const [user, job] = [rotation(await deployment.accounts(20)), rotation(JOBS)];
    const work = (): Promise<unknown> => Promise.all([job()(user()), sleep(PAUSE_MS)]);
    const samples = size(15, 3);
    const seconds = (60 * options.minutes) / samples;
    const rows: Row[] = [];
    for (let sample = 1; sample <= samples; sample++) {
      const { perSecond, peak } = await measureCold(deployment, work, { seconds, clients: CLIENTS });
      const [api, worker] = deployment.pids.map((pid) => residentMiB(pid));
      const memory = { "api MiB": api, "worker MiB": worker, "peak MiB": peak };
      rows.push({ minute: (sample * seconds) / 60, "jobs/s": perSecond, ...memory });
    }
    table("Resident memory under turns, tools, sessions, uploads, cancels, automations and lists:", rows);
  });
}
