import { randomUUID } from "node:crypto";
import type { Client } from "./client.ts";
import type { Json } from "./stream.ts";
import { until } from "./waiting.ts";

export function agentNode(id: string, prompt: string, more: object = {}): object {
  return { id, kind: "agent", prompt, ...more };
}

export function toolNode(id: string, tool: string, more: object = {}): object {
  return { id, kind: "tool", tool, arguments: {}, ...more };
}

export async function saveAutomation(user: Client, nodes: object[], more: object = {}): Promise<string> {
  return (await user.ok("POST", "/v1/automations", { name: "Job", nodes, ...more })).automationId;
}

/** Saves an automation, starts one run of it, and gives the run's id. */
export async function startRun(user: Client, nodes: object[], input?: Json): Promise<string> {
  const path = `/v1/automations/${await saveAutomation(user, nodes)}/runs`;
  return (await user.ok("POST", path, { idempotencyKey: randomUUID(), input })).runId;
}

/** Waits until a run is no longer running, or is in the given state. Its nodes are also under `node`, by id. */
export async function restingRun(user: Client, runId: string, state?: string): Promise<Json> {
  const run = await until(async () => {
    const run = await user.ok("GET", `/v1/runs/${runId}`);
    return (state ? run.state === state : run.state !== "running") && run;
  });
  return { ...run, node: Object.fromEntries(run.nodes.map((node: Json) => [node.id, node])) };
}
