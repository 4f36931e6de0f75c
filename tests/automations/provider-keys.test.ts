import { expect, test } from "vitest";
import { agentNode, restingRun, startRun } from "../support/runs.ts";
import { earmarkForFile, PROVIDER_KEY, SECRETS, until } from "../support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({ tools: { lookup: tools.config("lookup") }, agents: { default: { tools: ["lookup"] } } }),
});
const { provider, database, server } = earmark;
const OWN_KEY = "sk-the-customers-own-key";

async function keyHolder(credits?: number) {
  const user = await earmark.account({ credits });
  const saved = await user.ok("POST", "/v1/provider-keys", { provider: "openai", apiKey: OWN_KEY, name: "Mine" });
  const { providerKeyId } = saved;
  const run = async ({ message }, more = {}) =>
    restingRun(user, await startRun(user, [agentNode("a", message, { providerKeyId, ...more })]));
  return { user, saved, providerKeyId, run };
}
const keysSent = ({ requests }) => requests.map(({ headers }) => headers.authorization);

test("a node runs on the customer's key: its tokens are free, its tools are charged, its cost is apart", async () => {
  const { user, run } = await keyHolder();
  const script = provider.script({ toolCalls: [{ name: "lookup" }] });
  expect(await run(script)).toMatchObject({ state: "completed", chargedMicros: "1000" });
  expect(keysSent(script)).toEqual([`Bearer ${OWN_KEY}`, `Bearer ${OWN_KEY}`]);
  expect((await earmark.admin.ok("GET", `/v1/admin/usage?accountId=${user.accountId}`)).total).toMatchObject({
    revenueMicros: "1000",
    costMicros: "0",
    customerKeyCostMicros: "20",
    marginMicros: "1000",
  });
});

test("it needs no credit", async () => {
  expect(await (await keyHolder(0)).run(provider.script())).toMatchObject({ state: "completed", chargedMicros: "0" });
});

test("the key is in no reply, row or log", async () => {
  const { user, saved, run } = await keyHolder();
  const finished = await run(provider.script());
  expect(await user.list("/v1/provider-keys", "providerKeys")).toEqual([saved]);
  const [{ rows }] = await database.sql("SELECT schema_to_xml('public', true, false, '')::text AS rows");
  const everything = JSON.stringify([saved, finished, await user.audit(finished.node.a.turnId)]) + rows + server.logs;
  for (const encoding of ["utf8", "hex", "base64"]) {
    expect(everything).not.toContain(Buffer.from(OWN_KEY).toString(encoding));
  }
});

test("chat refuses it, and runs on the operator's key", async () => {
  const { user, providerKeyId } = await keyHolder();
  const script = provider.script();
  expect(await user.run({ message: script.message, providerKeyId })).toMatchObject({
    status: 400,
    body: { error: { message: expect.stringContaining("providerKeyId") } },
  });
  expect((await user.run(script.message)).last.chargedMicros).toBe("20");
  expect(keysSent(script)).toEqual([`Bearer ${PROVIDER_KEY}`]);
});

test("it works only with a configured provider, for that provider's models, and for its owner", async () => {
  const { user, providerKeyId } = await keyHolder();
  const colleague = await user.colleague();
  const save = (client, more) =>
    client.post("/v1/automations", { name: "Job", nodes: [agentNode("a", "Hi", { providerKeyId, ...more })] });
  const replies = [
    await user.post("/v1/provider-keys", { provider: earmark.tools.url("elsewhere"), apiKey: OWN_KEY }),
    await user.post("/v1/provider-keys", { provider: "openai", apiKey: "" }),
    await user.post("/v1/provider-keys", { provider: "openai", apiKey: "sk-1\r\nx-other: header" }),
    await save(user, { agent: "claude" }),
    await save(colleague),
    await colleague.delete(`/v1/provider-keys/${providerKeyId}`),
  ];
  expect(replies.map(({ status }) => status)).toEqual([400, 400, 400, 400, 400, 404]);
});

test("a bad key fails the node with a clear message, and never falls back to the operator's", async () => {
  const script = provider.script({ status: 401, error: { message: `Incorrect API key: ${OWN_KEY}` } });
  const run = await (await keyHolder()).run(script);
  expect(run).toMatchObject({ state: "failed", chargedMicros: "0" });
  expect(run.node.a.error).toMatch(/key/);
  expect(run.node.a.error).not.toContain(OWN_KEY);
  expect(keysSent(script)).toEqual([`Bearer ${OWN_KEY}`]);
});

test("a deleted key fails the nodes that name it", async () => {
  const { user, providerKeyId, run } = await keyHolder();
  const script = provider.script();
  const { automationId } = await run(script);
  await user.ok("DELETE", `/v1/provider-keys/${providerKeyId}`);
  const { runId } = await user.ok("POST", `/v1/automations/${automationId}/runs`, { idempotencyKey: "again" });
  expect((await restingRun(user, runId)).node.a).toMatchObject({
    state: "failed",
    error: expect.stringMatching(/key/),
  });
  expect(script.requests).toHaveLength(1);
});

test("keys are resealed under a new sealing key, after which the old one can go", async () => {
  const { run } = await keyHolder();
  const seals = async () => (await database.sql("SELECT sealed FROM provider_keys")).map(({ sealed }) => sealed);
  const before = await seals();
  const rotate = async (previous) => {
    const EARMARK_SEALING_KEY = "the-next-sealing-key-0123456789abcdef";
    Object.assign(server.env, { EARMARK_SEALING_KEY, EARMARK_SEALING_KEY_PREVIOUS: previous });
    await server.restart("SIGTERM");
    const script = provider.script();
    return [(await run(script)).state, ...keysSent(script)];
  };

  expect(await rotate(undefined)).toEqual(["failed"]);
  expect(await rotate(SECRETS.EARMARK_SEALING_KEY)).toEqual(["completed", `Bearer ${OWN_KEY}`]);
  await until(async () => (await seals()).every((sealed) => !before.includes(sealed)));
  expect(await rotate(undefined)).toEqual(["completed", `Bearer ${OWN_KEY}`]);
});
