// The mixed load: turns in one request and in phases, copies, cancels, top-ups and automations.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ADMIN_KEY, type Json } from "../support/index.ts";
import type { Random } from "../support/random.ts";
import { agentNode } from "../support/runs.ts";
import type { Findings } from "./findings.ts";
import { type Account, type Job, newJob, type ToolName } from "./jobs.ts";
import { type Call, OutOfPatience, Wire } from "./wire.ts";

export interface Scene {
  ports: number[];
  accounts: Account[];
  jobs: Map<string, Job>;
  findings: Findings;
  /** How long a piece of work may take before it counts as stuck. */
  patienceMs: number;
}

const post = (path: string, body: Json = {}): Call => ({ method: "POST", path, body });

/** Runs `work`, and counts its failure. */
export async function watched({ findings }: Scene, work: Promise<unknown>): Promise<void> {
  await work.catch((error) =>
    findings.add(error instanceof OutOfPatience ? "stuck turns" : "surprises", error.message),
  );
}

/** One customer after another, each doing one thing at a time. */
export class Lane {
  private account!: Account;
  private sessionId = "";

  constructor(
    private readonly scene: Scene,
    private readonly random: Random,
  ) {}

  async runWhile(goOn: () => boolean): Promise<void> {
    while (goOn()) {
      if (!this.sessionId || this.random.percent(40)) {
        this.account = this.random.pick(this.scene.accounts);
        this.sessionId = randomUUID();
      }
      const { sessionId } = this;
      // The session is used again only if this turn is known to have ended.
      this.sessionId = "";
      await watched(this.scene, this.next(sessionId));
    }
  }

  private async next(sessionId: string): Promise<void> {
    if (this.account.poor && this.random.percent(30)) await this.topUp();
    if (!this.account.poor && this.random.percent(1)) return this.automation();

    const job = this.job();
    job.turnId = job.id;
    const wire = this.wire(this.account.key);
    const work = [this.random.percent(8) ? this.inPhases(job, wire, sessionId) : this.atOnce(job, wire, sessionId)];
    if (this.random.percent(6)) work.push(this.cancel(job, wire));
    await Promise.all(work);
    this.sessionId = sessionId;
  }

  private wire(key: string): Wire {
    return new Wire(this.scene.ports, key, this.random, Date.now() + this.scene.patienceMs, 4);
  }

  private job(plan?: ToolName[][]): Job {
    const job = newJob(this.account, this.random, plan);
    this.scene.jobs.set(job.id, job);
    return job;
  }

  private async atOnce(job: Job, wire: Wire, sessionId: string): Promise<void> {
    const submit = post("/v1/turns", { turnId: job.id, sessionId, message: `job ${job.id}` });
    const copies = Array.from({ length: this.random.percent(4) ? 2 : 1 }, () => wire.read(job.id, submit));
    job.views = (await Promise.all(copies)).map(({ view }) => view);
  }

  /** Some are left to expire with their uploads. A 409 means that the turn has been cancelled or has expired. */
  private async inPhases(job: Job, wire: Wire, sessionId: string): Promise<void> {
    const [path, idempotencyKey] = [`/v1/turns/${job.id}`, `key-${job.id}`];
    const { status } = await wire.send(post("/v1/turns", { turnId: job.id, idempotencyKey, sessionId }), [200, 402]);
    if (status === 402) return;
    const contents = Array.from({ length: this.random.between(1, 2) }, (_, index) => `upload ${index} of ${job.id}`);
    const headers = { "idempotency-key": idempotencyKey, "content-type": "text/plain" };
    const upload = (body: string, index: number): Promise<unknown> =>
      wire.send({ method: "PUT", path: `${path}/uploads/${index}?name=notes.txt`, body, headers }, [200, 409]);
    await Promise.all(contents.map(upload));
    if (this.random.percent(15)) return;

    const message = post(`${path}/message`, { idempotencyKey, message: `job ${job.id}` });
    const answer = await wire.read(job.id, message, [200, 402, 409]);
    if (answer.status === 200) job.bound = contents;
    if (answer.status !== 409) job.views = [answer.view];
    else if (answer.body.error.code !== "invalid_state") throw new Error(JSON.stringify(answer.body));
  }

  private async cancel(job: Job, wire: Wire): Promise<void> {
    await sleep(this.random.between(0, 120));
    const { body } = await wire.send(post(`/v1/turns/${job.id}/cancel`), [200, 404]);
    job.cancelAcknowledged = body.state === "running" || body.state === "cancelled";
  }

  private async topUp(): Promise<void> {
    const amountMicros = this.random.between(20, 700);
    this.account.granted += amountMicros;
    const path = `/v1/admin/accounts/${this.account.accountId}/credits`;
    await this.wire(ADMIN_KEY).send(post(path, { amountMicros, idempotencyKey: randomUUID() }));
  }

  /** Two nodes side by side, and a third after them. */
  private async automation(): Promise<void> {
    const wire = this.wire(this.account.key);
    const jobs = [this.job([["lookup"]]), this.job([["pay"]]), this.job([])];
    const ids = jobs.map(({ id }) => id);
    const nodes = ids.map((id, index) => agentNode(id, `job ${id}`, { after: index === 2 ? ids.slice(0, 2) : [] }));
    const { automationId } = (await wire.send(post("/v1/automations", { name: "Job", nodes }))).body;
    let run = (await wire.send(post(`/v1/automations/${automationId}/runs`, { idempotencyKey: "once" }))).body;
    while (run.state === "running") {
      await sleep(200);
      run = (await wire.send({ method: "GET", path: `/v1/runs/${run.runId}` })).body;
    }
    for (const [index, { turnId, chargedMicros }] of run.nodes.entries()) {
      Object.assign(jobs[index], { turnId, charged: Number(chargedMicros) });
    }
  }
}
