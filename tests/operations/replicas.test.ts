import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { earmarkForFile, Gate, SECRETS, times, until } from "../support/vitest.ts";

const earmark = await earmarkForFile({
  serve: false,
  config: ({ tools }) => ({
    tools: { pay: tools.config("pay", { approval: true }) },
    agents: { default: { tools: ["pay"] } },
  }),
});
const { provider, tools } = earmark;
// They start together on an empty database, so they race to migrate it.
await times(3, () => earmark.addServer());
const [owner, other, third] = earmark.servers;

async function heldTurn() {
  const [user, gate] = [await earmark.account(), new Gate()];
  const script = provider.script({ text: ["One", gate, " two"] });
  const stream = await user.at(owner).submit(script.message);
  await stream.event("text");
  return { user, gate, script, stream };
}

test("replicas that migrate together all serve, and migrating again changes nothing", async () => {
  const user = await earmark.account();
  for (const server of earmark.servers) expect((await user.at(server).run("Hello")).last.state).toBe("completed");
  const outcomes = await times(2, () => owner.command(["migrate"]));
  expect(outcomes.map(({ status }) => status)).toEqual([0, 0]);
  expect((await user.balance()).balance).toBe(10_000_000 - 60);
});

test("a live turn is read through another replica, from its start or from an event", async () => {
  const { user, gate, stream } = await heldTurn();
  const whole = await user.at(other).watch(stream.turnId);
  const rest = await user.at(third).watch(stream.turnId, stream.last.id);
  await whole.event("text");
  gate.open();
  await Promise.all([stream.end(), whole.end(), rest.end()]);
  expect([stream.text, whole.text, rest.text]).toEqual(["One two", "One two", " two"]);
  expect([whole.last, rest.last]).toEqual([stream.last, stream.last]);
});

test("another user gets nothing of a live turn through another replica", async () => {
  const { user, gate, stream } = await heldTurn();
  const colleague = (await user.colleague()).at(other);
  const replies = [await colleague.watch(stream.turnId), await colleague.cancel(stream.turnId)];
  expect(replies.map(({ status }) => status)).toEqual([404, 404]);
  gate.open();
  expect((await stream.end()).last.state).toBe("completed");
});

test("a live turn is cancelled through another replica", async () => {
  const { user, script, stream } = await heldTurn();
  expect((await user.at(other).cancel(stream.turnId)).status).toBe(200);
  expect((await stream.end()).last).toMatchObject({ type: "done", state: "cancelled" });
  await until(() => script.requests[0].closed);
  expect((await user.balance()).held).toBe(0);
});

test("a call is approved through another replica", async () => {
  const user = await earmark.account();
  const stream = await user.at(owner).submit(provider.script({ toolCalls: [{ name: "pay" }] }).message);
  const { toolCallId } = await stream.event("approval_required");
  expect((await user.at(other).approve(stream.turnId, toolCallId)).status).toBe(200);
  expect((await stream.end()).last).toMatchObject({ state: "completed", chargedMicros: "1040" });
  expect(tools.of(stream.turnId)).toHaveLength(1);
});

test("copies of a submission on all replicas make one run and one charge", async () => {
  const user = await earmark.account();
  const script = provider.script();
  const request = { turnId: randomUUID(), message: script.message };
  const streams = await times(18, (index) => user.at(earmark.servers[index % 3]).run(request));
  expect(new Set(streams.map(({ text, last }) => `${text} ${last?.state}`))).toEqual(
    new Set(["Hello, world. completed"]),
  );
  expect([script.requests.length, (await user.charges()).length]).toEqual([1, 1]);
});

test("the phases of one turn can each land on another replica", async () => {
  const user = await earmark.account();
  const script = provider.script();
  const turn = await user.at(owner).reserve();
  await user.at(other).upload(turn, 0, "notes.txt", "shared through the blob store", "text/plain");
  expect((await (await user.at(third).commit(turn, script.message)).end()).last.state).toBe("completed");
  expect(JSON.stringify(script.requests[0].body)).toContain("shared through the blob store");
});

test("a key that is revoked on one replica is refused at once on another", async () => {
  const user = await (await earmark.account()).newKey();
  await user.at(other).balance();
  await earmark.admin.ok("DELETE", `${user.userPath}/keys/${user.keyId}`);
  expect([(await user.at(other).get("/v1/billing/balance")).status, (await user.at(other).run("Hi")).status]).toEqual([
    401, 401,
  ]);
});

test("a new token secret accepts the old one's tokens only while that is named as previous", async () => {
  const user = await earmark.account();
  const EARMARK_TOKEN_SECRET = "the-next-token-secret-0123456789abcdef";
  const [during, after] = await Promise.all([
    earmark.addServer({ env: { EARMARK_TOKEN_SECRET, EARMARK_TOKEN_SECRET_PREVIOUS: SECRETS.EARMARK_TOKEN_SECRET } }),
    earmark.addServer({ env: { EARMARK_TOKEN_SECRET } }),
  ]);
  const statuses = async (issuer) => {
    const admin = { authorization: `Bearer ${SECRETS.EARMARK_ADMIN_KEY}` };
    const { token } = await user.at(issuer).ok("POST", `${user.userPath}/tokens`, {}, admin);
    const headers = { authorization: `Bearer ${token}` };
    return Promise.all([during, after].map(async (server) => (await user.at(server).get("/v1/me", headers)).status));
  };
  expect(await statuses(owner)).toEqual([200, 401]);
  expect(await statuses(during)).toEqual([200, 200]);
  expect((await user.at(during).run("Hello")).last.state).toBe("completed");
});
