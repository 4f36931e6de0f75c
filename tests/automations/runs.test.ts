import { expect, test } from "vitest";
import { announced, FREE_INPUT } from "../support/billing.ts";
import { agentNode, restingRun, saveAutomation, startRun, toolNode } from "../support/runs.ts";
import { earmarkForFile, Gate, until } from "../support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    turns: { lease: "2s" },
    models: { small: FREE_INPUT },
    tools: { cheap: tools.config("cheap"), dear: tools.config("dear", { price: "0.01" }) },
    agents: { default: { tools: ["cheap", "dear"] } },
  }),
});
const { provider, tools, database } = earmark;
const toolsCalled = ({ accountId }) =>
  tools.requests.filter(({ body }) => body.accountId === accountId).map(({ name }) => name);
const states = (run) => run.nodes.map(({ state }) => state);
const chain = (scripts) =>
  scripts.map(({ message }, index) => agentNode(`n${index}`, message, { after: index ? [`n${index - 1}`] : [] }));

test("a block suspends the run and holds nothing, and a top-up resumes it by itself", async () => {
  const user = await earmark.account({ credits: 5000 });
  const nodes = [
    toolNode("a", "cheap"),
    toolNode("b", "dear", { after: ["a"] }),
    agentNode("c", "Hi", { after: ["b"] }),
  ];
  const runId = await startRun(user, nodes);
  const suspended = await restingRun(user, runId);
  expect(states(suspended)).toEqual(["completed", "suspended", "pending"]);
  expect(suspended).toMatchObject({
    state: "suspended",
    billingBlock: { reason: "insufficient_credits", requiredAction: "top_up_credits", requiredMicros: "10000" },
  });
  expect(await user.balance()).toEqual({ balance: 4000, held: 0, available: 4000 });
  expect(await announced(earmark, user, "run.suspended")).toMatchObject([{ runId }]);

  await user.ok("POST", `/v1/runs/${runId}/resume`, {});
  expect(await restingRun(user, runId)).toMatchObject({ state: "suspended", chargedMicros: "1000" });

  await user.credit(10_000);
  const run = await restingRun(user, runId, "completed");
  expect(run.chargedMicros).toBe("11010");
  expect(run).not.toHaveProperty("billingBlock");
  expect(toolsCalled(user)).toEqual(["cheap", "dear"]);
});

test("a node blocked in mid-turn goes on from its history, and pays for no step twice", async () => {
  const user = await earmark.account({ credits: 5000 });
  // Like a real model, it asks for each tool until it has that tool's result.
  const step = ({ body }) => {
    const results = body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
    const name = ["cheap", "dear"].find((name) => !results.join().includes(`from ${name}`));
    return name ? { toolCalls: [{ name, arguments: { said: `from ${name}` } }] } : { text: "Finished." };
  };
  const script = provider.script(step, step, step, step);
  const runId = await startRun(user, chain([script]));
  expect(await restingRun(user, runId)).toMatchObject({ state: "suspended", chargedMicros: "1020" });

  await user.credit(20_000);
  const run = await restingRun(user, runId, "completed");
  expect(run.node.n0).toMatchObject({ output: "Finished.", chargedMicros: "11030" });
  expect(toolsCalled(user)).toEqual(["cheap", "dear"]);
  expect(script.requests).toHaveLength(3);
});

test("a run that waits on a limit resumes when the limit is raised, or the month ends", async () => {
  const [raised, patient] = [await earmark.account(), await earmark.account()];
  const runIds = [];
  for (const user of [raised, patient]) {
    await earmark.admin.ok("PATCH", user.accountPath, { spendingLimitMicros: 1500 });
    runIds.push(await startRun(user, [toolNode("a", "cheap"), toolNode("b", "cheap", { after: ["a"] })]));
    expect((await restingRun(user, runIds.at(-1))).billingBlock.reason).toBe("spending_limit_reached");
  }
  await earmark.admin.ok("PATCH", raised.accountPath, { spendingLimitMicros: 2000 });
  await restingRun(raised, runIds[0], "completed");
  await database.advanceClock(32 * 86_400);
  expect((await restingRun(patient, runIds[1], "completed")).chargedMicros).toBe("2000");
});

test("resuming a failed run tries only the failed node again", async () => {
  const user = await earmark.account();
  const scripts = [provider.script(), provider.script({ status: 400 }), provider.script()];
  const runId = await startRun(user, chain(scripts));
  const failed = await restingRun(user, runId);
  expect([failed.state, ...states(failed)]).toEqual(["failed", "completed", "failed", "pending"]);
  expect(failed.node.n1.error).toMatch(/provider/);

  await user.ok("POST", `/v1/runs/${runId}/resume`, {});
  expect(await restingRun(user, runId)).toMatchObject({ state: "completed", chargedMicros: "30" });
  expect(scripts.map(({ requests }) => requests.length)).toEqual([1, 2, 1]);
});

test("a cancel stops the running node and starts no other, for good", async () => {
  const user = await earmark.account();
  const gate = new Gate();
  const scripts = [provider.script({ text: ["Working", gate] }), provider.script()];
  const runId = await startRun(user, chain(scripts));
  await gate.reached();
  expect((await user.ok("POST", `/v1/runs/${runId}/cancel`, {})).state).toBe("cancelled");
  await until(async () => scripts[0].requests[0].closed && (await user.balance()).held === 0);
  expect(states(await restingRun(user, runId))).toEqual(["cancelled", "cancelled"]);
  expect((await user.post(`/v1/runs/${runId}/resume`)).body.error.code).toBe("invalid_state");
  expect(scripts[1].requests).toEqual([]);
});

test("a cancelled run stays cancelled after a top-up, and a completed one ignores a cancel", async () => {
  const user = await earmark.account({ credits: 0 });
  const [doomed, kept] = [
    await startRun(user, [toolNode("a", "dear")]),
    await startRun(user, [toolNode("a", "cheap")]),
  ];
  for (const runId of [doomed, kept]) await restingRun(user, runId, "suspended");
  await user.ok("POST", `/v1/runs/${doomed}/cancel`, {});
  await user.credit(100_000);
  await restingRun(user, kept, "completed");
  expect((await user.ok("POST", `/v1/runs/${kept}/cancel`, {})).state).toBe("completed");
  expect((await restingRun(user, doomed)).state).toBe("cancelled");
  expect(toolsCalled(user)).toEqual(["cheap"]);
});

test("after kill -9 in a three-node run, it finishes and each node is charged once", async () => {
  const user = await earmark.account();
  const gate = new Gate();
  const scripts = [provider.script(), provider.script({ text: ["Lost", gate] }, { text: "Kept" }), provider.script()];
  const runId = await startRun(user, chain(scripts));
  await gate.reached();
  await earmark.server.restart("SIGKILL");

  const run = await restingRun(user, runId);
  expect(run).toMatchObject({ state: "completed", node: { n1: { output: "Kept" } } });
  expect(scripts.map(({ requests }) => requests.length)).toEqual([1, 2, 1]);
  expect((await user.charges()).reverse()).toMatchObject(
    run.nodes.map(({ turnId }) => ({ reference: turnId, amountMicros: "-10" })),
  );
});

test("a bad schedule is refused", async () => {
  const request = { name: "Job", nodes: [toolNode("a", "cheap")], schedule: "61 * * * *" };
  const { status, body } = await (await earmark.account()).post("/v1/automations", request);
  expect([status, body.error.message]).toEqual([400, expect.stringContaining("schedule")]);
});

test("with two replicas each tick starts one run, until the automation is deleted", async () => {
  await earmark.addServer();
  await database.setClock("2041-06-10T08:30:00Z");
  const user = await earmark.account();
  const save = (tool) => saveAutomation(user, [toolNode("a", tool)], { schedule: "0 9 * * *" });
  const [deleted, kept] = [await save("dear"), await save("cheap")];
  const runsOf = (automationId) => user.list(`/v1/runs?automationId=${automationId}`, "runs");
  const nextRun = async () => new Date((await user.ok("GET", `/v1/automations/${kept}`)).nextRunAt).getUTCDate();

  for (const day of [10, 11, 12, 13]) {
    expect(await nextRun()).toBe(day);
    if (day === 12) await user.ok("DELETE", `/v1/automations/${deleted}`);
    await database.setClock(`2041-06-${day}T09:00:00Z`);
    const expected = day - 9 + Math.min(day - 9, 2);
    await until(async () => (await user.charges()).length >= expected);
  }
  expect([(await runsOf(deleted)).length, (await runsOf(kept)).length]).toEqual([2, 4]);
  expect(toolsCalled(user).sort()).toEqual(["cheap", "cheap", "cheap", "cheap", "dear", "dear"]);
});
