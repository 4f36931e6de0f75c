import { expect, test } from "vitest";
import { earmarkForFile, expectSpent, finished, refusal, times } from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    turns: { lease: "3s" },
    tools: { pay: tools.config("pay", { approval: true, permission: "pay" }), echo: tools.config("echo") },
    agents: { default: { tools: ["pay", "echo"] } },
  }),
});
const { provider, tools } = earmark;

const pay = (amount) => ({ id: "call_pay", name: "pay", arguments: { amount } });
const sent = ({ turnId }) => tools.of(turnId).map(({ body }) => body.arguments);

async function waiting(calls = [pay(5)]) {
  const user = await earmark.account();
  const { stream, script } = await earmark.callTools(user, calls);
  const { turnId, toolCallId } = await stream.event("approval_required");
  return { user, stream, script, turnId, toolCallId };
}

test("a call waits for the user's yes, while the step's other calls run", async () => {
  const { user, stream, turnId, toolCallId } = await waiting([pay(5), { name: "echo" }]);
  expect(stream.all("tool_call")).toContainEqual(expect.objectContaining({ toolCallId, arguments: { amount: 5 } }));
  await stream.event("tool_result");
  expect(sent(stream)).toEqual([{}]);

  const replies = await times(8, () => user.approve(turnId, toolCallId));
  expect(replies.map(({ status }) => status)).toContain(200);
  expect((await stream.end()).last).toMatchObject(finished(2040));
  expect(sent(stream)).toEqual([{}, { amount: 5 }]);
  expect(await user.audit(turnId)).toContainEqual(expect.objectContaining({ kind: "approval", toolCallId }));
});

test("a no is a free error, and the turn goes on", async () => {
  const { user, stream, turnId, toolCallId } = await waiting();
  await user.approve(turnId, toolCallId, false);
  expect((await stream.end()).all("tool_result")).toMatchObject([{ toolCallId, isError: true }]);
  expect(stream.last).toMatchObject(finished(40));
  expect(sent(stream)).toEqual([]);
});

test("a yes covers one call alone, can be repeated, and cannot be changed", async () => {
  const user = await earmark.account();
  const stream = await user.submit(provider.script({ toolCalls: [pay(5)] }, { toolCalls: [pay(5000)] }).message);
  const first = await stream.event("approval_required");
  await user.approve(first.turnId, first.toolCallId);
  const second = await stream.event("approval_required", 2);

  expect((await user.approve(first.turnId, first.toolCallId)).status).toBe(200);
  expect(await user.approve(first.turnId, first.toolCallId, false)).toMatchObject(refusal(409, "invalid_state"));
  await user.approve(second.turnId, second.toolCallId, false);
  expect(sent(await stream.end())).toEqual([{ amount: 5 }]);
});

test("only the turn's user can answer, clearly, and only a call that waits", async () => {
  const { user, stream, turnId, toolCallId } = await waiting();
  for (const other of [await user.colleague(), await earmark.account()]) {
    expect(await other.approve(turnId, toolCallId)).toMatchObject(refusal(404, "not_found"));
  }
  expect(await user.approve(turnId, "call_other")).toMatchObject(refusal(404, "not_found"));
  expect(await user.post(`/v1/turns/${turnId}/approvals/${toolCallId}`)).toMatchObject(
    refusal(400, "invalid_argument", "approved"),
  );

  await user.cancel(turnId);
  expect((await stream.end()).last).toMatchObject({ state: "cancelled", chargedMicros: "20" });
  expect(await user.approve(turnId, toolCallId)).toMatchObject(refusal(409, "invalid_state"));
  expect(sent(stream)).toEqual([]);
  await expectSpent(user, 20);
});

test("a yes does not bring back a permission that was lost while the call waited", async () => {
  const { user, stream, turnId, toolCallId } = await waiting();
  await earmark.admin.ok("PATCH", user.userPath, { permissions: [] });
  await user.approve(turnId, toolCallId);
  expect((await stream.end()).all("tool_result")).toMatchObject([{ isError: true }]);
  expect(sent(stream)).toEqual([]);
});

test("a call still waits after kill -9, and then runs once", async () => {
  const { user, turnId, toolCallId, script } = await waiting();
  await earmark.server.restart("SIGKILL");
  const stream = await user.watch(turnId);
  await expect.poll(async () => (await user.approve(turnId, toolCallId)).status).toBe(200);

  expect((await stream.end()).last).toMatchObject(finished(1040));
  expect(stream.all("approval_required")).toHaveLength(1);
  expect(sent(stream)).toEqual([{ amount: 5 }]);
  expect(script.requests).toHaveLength(2);
});
