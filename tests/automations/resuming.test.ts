// Ways in which a run stops short and goes on, none of which may repeat paid work.

import { expect, test } from "vitest";
import { FREE_INPUT } from "../support/billing.ts";
import { agentNode, restingRun, saveAutomation, startRun, toolNode } from "../support/runs.ts";
import { earmarkForFile, Gate, sendJson, serveHttp, until } from "../support/vitest.ts";

const results = [];
const ownAgent = await serveHttp(async (_, body, response) => {
  const tools = earmark.client(JSON.parse(`${body}`).token);
  for (const name of ["cheap", "dear"]) {
    const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: { said: name } } };
    const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
    results.push(`${(await tools.request("POST", "/v1/agent/mcp", call, headers)).bytes}`);
  }
  sendJson(response, { text: "Done." });
});
const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    models: { small: FREE_INPUT },
    limits: { vault_bytes: 10 },
    tools: { cheap: tools.config("cheap"), dear: tools.config("dear", { price: "0.01" }), slow: tools.config("slow") },
    agents: {
      default: { tools: ["cheap", "dear", "slow", "vault_save"] },
      own: { model: "small", url: ownAgent.url, tools: ["cheap", "dear"] },
    },
  }),
});
earmark.defer(ownAgent.close);
const { tools, database } = earmark;
const toolsCalled = ({ accountId }) =>
  tools.requests.filter(({ body }) => body.accountId === accountId).map(({ name }) => name);

test("an operator's own agent that starts over gets its earlier result back, free", async () => {
  const user = await earmark.account({ credits: 5000 });
  const runId = await startRun(user, [agentNode("a", "Go", { agent: "own" })]);
  expect(await restingRun(user, runId)).toMatchObject({ state: "suspended", chargedMicros: "1000" });
  await until(() => results.length === 2);

  await user.credit(20_000);
  expect(await restingRun(user, runId, "completed")).toMatchObject({ chargedMicros: "11000" });
  expect(toolsCalled(user)).toEqual(["cheap", "dear"]);
  expect(results[2]).toBe(results[0]);
});

test("a node whose turn is cancelled too late to stop its tool keeps the result", async () => {
  const [user, gate] = [await earmark.account(), new Gate()];
  tools.on("slow", async () => {
    await gate.pass();
    return { result: "kept" };
  });
  const runId = await startRun(user, [toolNode("a", "slow")]);
  await until(() => toolsCalled(user).length === 1);
  // The cancel lands in the commit that stores the result, so the owner cannot hear of it sooner.
  await database.sql(`
    CREATE FUNCTION cancel_late() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.cancel_requested := true; RETURN NEW; END $$;
    CREATE TRIGGER cancel_late BEFORE UPDATE ON turns FOR EACH ROW WHEN (NEW.run_id = '${runId}') EXECUTE FUNCTION cancel_late()`);
  gate.open();
  const run = await restingRun(user, runId);
  expect(run).toMatchObject({ state: "completed", chargedMicros: "1000", node: { a: { output: "kept" } } });
  expect(await user.ok("GET", `/v1/turns/${run.node.a.turnId}`)).toMatchObject({ state: "cancelled" });
});

test("a run goes on under the key that resumes it, and its session cannot be deleted meanwhile", async () => {
  const user = await earmark.account({ credits: 5000 });
  const { apiKey, keyId } = await user.ok("POST", "/v1/keys", {});
  const runId = await startRun(earmark.client(apiKey), [toolNode("a", "dear")]);
  const { turnId } = (await restingRun(user, runId)).node.a;
  const { sessionId } = await user.ok("GET", `/v1/turns/${turnId}`);
  expect((await user.request("DELETE", `/v1/sessions/${sessionId}`)).status).toBe(409);

  await user.ok("DELETE", `/v1/keys/${keyId}`);
  await user.credit(20_000);
  expect((await restingRun(user, runId, "failed")).node.a.error).toContain("revoked");
  await user.ok("POST", `/v1/runs/${runId}/resume`, {});
  expect(await restingRun(user, runId, "completed")).toMatchObject({ chargedMicros: "10000" });
});

test("free nodes cannot fill the Vault past its limit", async () => {
  const user = await earmark.account({ credits: 0 });
  const save = (id, more) => toolNode(id, "vault_save", { arguments: { name: id, content: "123456" }, ...more });
  const run = await restingRun(user, await startRun(user, [save("a"), save("b", { after: ["a"] })]));
  expect(run.node).toMatchObject({ a: { state: "completed" }, b: { error: expect.stringContaining("Vault is full") } });
});

test("saves that race share the Vault's room, and a deletion gives it back", async () => {
  const user = await earmark.account();
  const save = (id) => toolNode(id, "vault_save", { arguments: { name: id, content: "1234" } });
  const fill = async () => {
    await restingRun(user, await startRun(user, [..."abcdefgh"].map(save)));
    return user.list("/v1/vault/files", "files");
  };
  const [first, second, ...more] = await fill();
  expect(more).toEqual([]);
  await user.ok("DELETE", `/v1/vault/files/${first.vaultFileId}`);
  expect(await fill()).toMatchObject([{}, second]);
});

test("a schedule skips its ticks while a run waits for money", async () => {
  await database.setClock("2041-06-10T08:30:00Z");
  const user = await earmark.account({ credits: 0 });
  const automationId = await saveAutomation(user, [toolNode("a", "dear")], { schedule: "0 9 * * *" });
  const runs = () => user.list(`/v1/runs?automationId=${automationId}`, "runs");
  const nextDay = async () =>
    new Date((await user.ok("GET", `/v1/automations/${automationId}`)).nextRunAt).getUTCDate();
  for (const day of [10, 11, 12]) {
    await database.setClock(`2041-06-${day}T09:00:00Z`);
    await until(async () => (await nextDay()) === day + 1 && (await runs())[0].state === "suspended");
  }
  expect(await runs()).toHaveLength(1);
});
