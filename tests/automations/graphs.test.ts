import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { announced } from "../support/billing.ts";
import { agentNode, restingRun, saveAutomation, startRun, toolNode } from "../support/runs.ts";
import { earmarkForFile, Gate, times } from "../support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    tools: { echo: tools.config("echo"), secret: tools.config("secret", { permission: "secrets" }) },
    agents: { default: { tools: ["echo", "secret"] } },
  }),
});
const { provider, tools } = earmark;

test.each([
  ["no nodes", [], /nodes/],
  ["501 nodes", Array.from({ length: 501 }, (_, index) => agentNode(`n${index}`, "Hi")), /500/],
  ["a cycle", [agentNode("a", "Hi", { after: ["b"] }), agentNode("b", "Hi", { after: ["a"] })], /cycle/],
  ["a node after itself", [agentNode("a", "Hi", { after: ["a"] })], /cycle/],
  ["an unknown node", [agentNode("a", "Hi", { after: ["ghost"] })], /ghost/],
  ["one id twice", [agentNode("twin", "Hi"), agentNode("twin", "Hi")], /twin/],
  ["a bad id", [agentNode("a.b", "Hi")], /id/],
  ["no kind", [{ id: "a", prompt: "Hi" }], /kind/],
  ["no prompt", [agentNode("a", "")], /prompt/],
  ["an unknown agent", [agentNode("a", "Hi", { agent: "ghost" })], /ghost/],
  ["an unknown tool", [toolNode("a", "ghost")], /ghost/],
  ["an unknown key", [agentNode("a", "Hi", { providerKeyId: randomUUID() })], /key/i],
  ["an unknown reference", [agentNode("a", "{{nodes.ghost.output}}")], /ghost/],
  ["a reference to a parallel node", [agentNode("left", "Hi"), agentNode("b", "{{nodes.left.output}}")], /left/],
  ["a bad reference in arguments", [toolNode("a", "echo", { arguments: { q: ["{{ghost}}"] } })], /ghost/],
])("an automation with %s is refused", async (_, nodes, cause) => {
  const user = await earmark.account();
  const { status, body } = await user.post("/v1/automations", { name: "Job", nodes });
  expect([status, body.error?.message]).toEqual([400, expect.stringMatching(cause)]);
  expect(await user.list("/v1/automations", "automations")).toEqual([]);
});

test("independent nodes run side by side, each as a turn, and a later node gets their outputs", async () => {
  const user = await earmark.account();
  const gate = new Gate();
  const [left, right] = ["Left", "Right"].map((text) => provider.script({ text: [gate, text] }));
  const join = provider.script({ text: "Joined" });
  const runId = await startRun(user, [
    agentNode("join", `${join.message} {{nodes.left.output}}+{{nodes.right.output}}`, { after: ["left", "right"] }),
    agentNode("left", left.message),
    agentNode("right", right.message, { agent: "claude" }),
  ]);
  await gate.reached(2);
  expect(join.requests).toEqual([]);
  gate.open();

  const run = await restingRun(user, runId);
  expect(run).toMatchObject({ state: "completed", chargedMicros: "60", node: { join: { output: "Joined" } } });
  expect(join.requests.map(({ message }) => message)).toEqual([`${join.message} Left+Right`]);
  expect((await user.charges()).map(({ reference }) => reference).sort()).toEqual(
    run.nodes.map(({ turnId }) => turnId).sort(),
  );
  expect((await (await user.watch(run.node.left.turnId)).end()).text).toBe("Left");
  expect(await announced(earmark, user, "run.finished")).toMatchObject([{ runId, state: "completed" }]);
});

test("templates keep JSON types, reach into fields and earlier nodes, and leave users' text as text", async () => {
  const user = await earmark.account();
  const input = { count: 3, tags: ["a"], note: 'say "{{input.count}}"\n' };
  const later = { whole: "{{nodes.first.output}}", text: "{{nodes.first.output.count}} of {{input.note}}" };
  const nodes = [
    toolNode("first", "echo", { arguments: { count: "{{input.count}}", deep: [{ tags: "{{input.tags}}" }] } }),
    toolNode("second", "echo", { after: ["first"] }),
    toolNode("third", "echo", { after: ["second"], arguments: later }),
  ];
  const run = await restingRun(user, await startRun(user, nodes, input));
  expect(run).toMatchObject({ state: "completed", input, chargedMicros: "3000" });
  expect(run.node.third.output).toEqual({ whole: { count: 3, deep: [{ tags: ["a"] }] }, text: `3 of ${input.note}` });
});

test("a field that the input lacks fails the node by name, for free", async () => {
  const user = await earmark.account();
  const run = await restingRun(user, await startRun(user, [agentNode("a", "Hi {{input.nickname}}")], {}));
  expect(run).toMatchObject({ state: "failed", chargedMicros: "0" });
  expect(run.node.a.error).toContain("nickname");
});

test("copies of a start make one run, and the key with another input conflicts", async () => {
  const user = await earmark.account();
  const script = provider.script();
  const path = `/v1/automations/${await saveAutomation(user, [agentNode("a", script.message)])}/runs`;
  const runs = await times(16, () => user.ok("POST", path, { idempotencyKey: "once", input: 1 }));
  expect(new Set(runs.map(({ runId }) => runId)).size).toBe(1);
  expect((await restingRun(user, runs[0].runId)).chargedMicros).toBe("20");
  expect(script.requests).toHaveLength(1);
  expect((await user.post(path, { idempotencyKey: "once", input: 2 })).body.error.code).toBe("idempotency_conflict");
});

test("a node runs under the permissions that its owner has by then", async () => {
  const user = await earmark.account();
  const gate = new Gate();
  const first = agentNode("first", provider.script({ text: [gate, "Go"] }).message);
  const runId = await startRun(user, [first, toolNode("second", "secret", { after: ["first"] })]);
  await gate.reached();
  await earmark.admin.ok("PATCH", user.userPath, { permissions: [] });
  gate.open();
  const run = await restingRun(user, runId);
  expect(run).toMatchObject({ state: "failed", node: { second: { state: "failed", chargedMicros: "0" } } });
  expect(tools.requests.filter(({ name }) => name === "secret")).toEqual([]);
});

test("automations and runs are their owner's alone, and need the scope", async () => {
  const user = await earmark.account();
  const run = await restingRun(user, await startRun(user, [agentNode("a", "Hi")]));
  const [automationPath, runPath] = [`/v1/automations/${run.automationId}`, `/v1/runs/${run.runId}`];
  const tries = (client) => [
    client.get(automationPath),
    client.delete(automationPath),
    client.post(`${automationPath}/runs`, { idempotencyKey: "key" }),
    client.get(runPath),
    client.post(`${runPath}/resume`),
    client.post(`${runPath}/cancel`),
  ];
  const statuses = async (client) => [...new Set((await Promise.all(tries(client))).map(({ status }) => status))];
  expect(await statuses(await user.colleague())).toEqual([404]);
  expect(await statuses(await earmark.account())).toEqual([404]);
  expect(await statuses(await user.newKey({ scopes: ["turns"] }))).toEqual([403]);
});

test("a page of large automations or runs ends early, and the next goes on from it", async () => {
  const [user, large] = [await earmark.account(), "x".repeat(900_000)];
  for (let count = 0; count < 7; count++) {
    await restingRun(
      user,
      await startRun(user, [toolNode("a", "echo", { arguments: { large, q: "{{input.no}}" } })], large),
    );
  }
  for (const list of ["automations", "runs"]) {
    const first = await user.ok("GET", `/v1/${list}`);
    const second = await user.ok("GET", `/v1/${list}?pageToken=${first.nextPageToken}`);
    expect([first[list].length, second[list].length, second.nextPageToken]).toEqual([5, 2, ""]);
  }
});
