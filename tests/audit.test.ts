import { expect, test } from "vitest";
import { earmarkForFile, runWithFile, sendJson } from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    tools: { echo: tools.config("echo"), broken: tools.config("broken") },
    agents: { default: { tools: ["echo", "broken"] } },
  }),
});
const { provider, tools, admin } = earmark;
tools.on("broken", (_, response) => sendJson(response, {}, 500));

async function busyTurn() {
  const user = await earmark.account();
  const steps = ["echo", "broken", "invented"].map((name) => ({ toolCalls: [{ name, arguments: { q: "private" } }] }));
  const { last } = await runWithFile(user, provider.script(...steps).message, { name: "notes.txt", data: "Notes" });
  return { user, last, entries: await user.audit(last.turnId) };
}

test("the audit lists every message, attachment, call and refusal in order, and explains the charge", async () => {
  const { user, last, entries } = await busyTurn();
  const usage = { inputTokens: "10", outputTokens: "5" };
  const modelCall = { kind: "model_call", name: "small", outcome: "ok", chargedMicros: "20", usage, estimated: false };
  const notOk = expect.not.stringMatching(/^(ok)?$/);
  expect(entries).toMatchObject([
    { kind: "message" },
    { kind: "attachment", name: "notes.txt" },
    modelCall,
    { kind: "tool_call", name: "echo", outcome: "ok", chargedMicros: "1000", arguments: { q: "private" } },
    modelCall,
    { kind: "tool_call", name: "broken", outcome: notOk, chargedMicros: "0" },
    modelCall,
    { kind: "refusal", name: "invented", outcome: notOk, chargedMicros: "0" },
    modelCall,
    { kind: "usage", name: "agent_steps", chargedMicros: "0" },
  ]);
  expect(last.chargedMicros).toBe("1080");
  const moments = entries.map(({ at }) => Date.parse(at));
  expect(moments).toEqual(moments.toSorted((a, b) => a - b));
  expect((await admin.ok("GET", `${user.accountPath}/turns/${last.turnId}/audit`)).entries).toEqual(entries);
});

test("it outlives the session, without its content", async () => {
  const { user, last, entries } = await busyTurn();
  await user.ok("DELETE", `/v1/sessions/${last.sessionId}`);
  const after = await user.audit(last.turnId);
  expect(after).toMatchObject(entries.map(({ kind, at, chargedMicros }) => ({ kind, at, chargedMicros })));
  expect(JSON.stringify(after)).not.toContain("private");
});

test("a model call that failed is there, and free", async () => {
  const user = await earmark.account();
  const { turnId } = await user.run(provider.script({ status: 400 }).message);
  expect(await user.audit(turnId)).toMatchObject([
    { kind: "message" },
    { kind: "model_call", outcome: expect.stringContaining("400"), chargedMicros: "0" },
  ]);
});
