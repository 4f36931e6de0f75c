// The provider and the tools. They keep counts in place of requests, so that a long run stays cheap.

import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { type HttpHandler, type Json, openai, sendJson } from "../support/index.ts";
import type { Findings } from "./findings.ts";
import { type Job, STEP_TOKENS, TOOLS, type ToolName } from "./jobs.ts";

/** The two halves of a step's text. They differ each time it is served, so a mix of two tries shows. */
export function stepText(step: number, attempt: number): [string, string] {
  return [`<${step}.${attempt}`, `/${attempt}>`];
}

export function modelProvider(jobs: Map<string, Job>): HttpHandler {
  return async (_, body, response) => {
    const { messages } = JSON.parse(body.toString());
    const asked = messages.findLastIndex(({ role }: Json) => role === "user");
    // Messages that got no answer may have been joined, and the newest comes last.
    const id = JSON.stringify(messages[asked].content)
      .match(/(?<=job )[\w-]{36}/g)
      ?.at(-1);
    const step = messages.slice(asked).filter(({ role }: Json) => role === "assistant").length;
    await answer(jobs.get(id ?? "") as Job, step, response);
  };
}

async function answer(job: Job, step: number, response: ServerResponse): Promise<unknown> {
  const attempt = (job.served[step] ?? 0) + 1;
  job.served[step] = attempt;
  const mishap = step === job.plan.length && attempt === 1 ? job.mishap : undefined;
  if (mishap === "refused") return sendJson(response, { error: { message: "Busy." } }, 503);
  if (mishap === "cut early") return response.destroy();

  const [first, second] = stepText(step, attempt);
  response.writeHead(200, { "content-type": "text/event-stream" }).write(openai.text(first));
  if (job.pauseMs > 0) await sleep(job.pauseMs);
  if (mishap === "cut late") return response.destroy();
  const calls = (job.plan[step] ?? []).map((name, slot) =>
    openai.toolCall(slot, `call_${step}_${slot}`, name, [JSON.stringify({ call: `${step}.${slot}` })]),
  );
  const end = openai.end(calls.length > 0 ? "tool_calls" : "stop", { input: 10, output: STEP_TOKENS });
  return response.end(openai.text(second) + calls.join("") + end);
}

/** The model never asks twice for one call, so any repeat is Earmark's. A file's content is also its name. */
export function toolServer(findings: Findings): HttpHandler {
  const seen = new Set<string>();
  return async ({ url = "" }, body, response) => {
    const name = url.slice(1) as ToolName;
    const request = JSON.parse(body.toString());
    const call = `${request.turnId}-${request.arguments.call}`;
    if (!TOOLS[name].idempotent) {
      findings.expect(!seen.has(call), "repeated calls", () => `${name} got ${call} again`);
      seen.add(call);
      await sleep(30);
    }
    const files = name === "report" ? [{ name: call, mediaType: "text/plain", contentBase64: btoa(call) }] : [];
    sendJson(response, { result: call, files });
  };
}
