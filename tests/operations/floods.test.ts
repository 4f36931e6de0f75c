import { expect, test } from "vitest";
import { earmarkForFile, expectTooMany, freePort, Gate, Grpc, times, until } from "../support/vitest.ts";

const earmark = await earmarkForFile();

const hold = (user, gate) => user.submit(earmark.provider.script({ text: ["Hi", gate] }).message);

/** Each sends a turn that must be refused. */
const refusers = {
  HTTP: (user) => async () => {
    const reply = await user.post("/v1/turns", { message: "Hi" });
    expectTooMany(reply);
    expect(reply.body.error).toMatchObject({ phase: "authorizing", billingAuthorized: false });
  },
  gRPC: (user, server) => overGrpc(user, server, "grpc"),
  "gRPC-Web": (user, server) => overGrpc(user, server, "grpc-web"),
};

function overGrpc({ key }, { url }, protocol) {
  const grpc = new Grpc(url, { authorization: `Bearer ${key}` }, protocol);
  return async () => {
    const { detail } = await grpc.failure("TurnService/SubmitTurn", { message: "Hi" });
    expect(detail).toMatchObject({ code: "ERROR_CODE_RATE_LIMITED", billingAuthorized: false });
  };
}

test("a full replica sheds new turns and holds no money for them", async () => {
  const replica = await earmark.addServer({ config: { limits: { replica_turns: 2 } } });
  const [busy, late] = await times(2, async () => (await earmark.account()).at(replica));
  const gate = new Gate();
  await times(2, () => hold(busy, gate));
  expect((await late.run("Hello")).status).toBeOneOf([429, 503]);
  expect((await late.balance()).held).toBe(0);
  gate.open();
  await until(async () => (await late.run("Hello")).status === 200);
});

test.each(["/v1/turns", "/v1/chat/completions"])("a replica that sheds does not read a request to %s", async (path) => {
  const replica = await earmark.addServer({ config: { limits: { replica_turns: 1 } } });
  const [user, gate] = [(await earmark.account()).at(replica), new Gate()];
  await hold(user, gate);
  const refusal = await until(async () => {
    expectTooMany(await user.post("/v1/turns", { message: "Hi" }));
    const reply = await user.post(path, { message: 5, messages: 5 });
    return reply.status !== 400 && reply;
  });
  expectTooMany(refusal);
  expect(refusal.body.error).toMatchObject({ phase: "authorizing", billingAuthorized: false });
  expect((await earmark.client("ek_unknown", replica).post("/v1/turns", { message: "Hi" })).status).toBe(401);
  gate.open();
  await until(async () => (await user.run("Hello")).status === 200);
});

test("one account's flood gets 429, and another account is served meanwhile", async () => {
  const replica = await earmark.addServer({ config: { limits: { requests_per_second: 2 } } });
  const [flooder, other] = await times(2, async () => (await earmark.account()).at(replica));
  const replies = await times(60, () => flooder.get("/v1/billing/balance"));
  expect((await other.run("Hello")).last.state).toBe("completed");
  expectTooMany(replies.find(({ status }) => status !== 200));
  await until(async () => (await flooder.get("/v1/billing/balance")).status === 200);
});

test("refusals past their rate wait in line, and nothing else does", async () => {
  const config = { limits: { requests_per_second: 1 }, gateway: { refusals_per_second: 5 } };
  const replica = await earmark.addServer({ config });
  const [flooder, other] = await times(2, async () => (await earmark.account()).at(replica));
  const start = Date.now();
  // Too few to fill the line, which would close it.
  const flood = times(14, () => flooder.get("/v1/billing/balance"));
  expect((await other.run("Hello")).last.state).toBe("completed");
  const refused = (await flood).filter(({ status }) => status !== 200);
  refused.forEach(expectTooMany);
  // A second's worth goes at once. A slow machine only makes this truer.
  expect(Date.now() - start).toBeGreaterThan(200 * (refused.length - 6));
});

test.each(Object.keys(refusers))("%s refusals past their rate wait in line", async (protocol) => {
  const config = { limits: { replica_turns: 1 }, gateway: { refusals_per_second: 5 } };
  const replica = await earmark.addServer({ config });
  const [user, gate] = [(await earmark.account()).at(replica), new Gate()];
  await hold(user, gate);
  const start = Date.now();
  await times(12, refusers[protocol](user, replica));
  // The first goes at once, and so does a second's worth. A slow machine only makes this truer.
  expect(Date.now() - start).toBeGreaterThan(1000);
  gate.open();
});

test.each(Object.keys(refusers))("a lone gateway keeps a flood over %s from the api", async (protocol) => {
  const metrics_listen = `127.0.0.1:${await freePort()}`;
  const api = await earmark.addServer({ config: { limits: { replica_turns: 1 }, telemetry: { metrics_listen } } });
  const gateway = await earmark.addServer({ role: "gateway", config: { gateway: { api_url: api.grpcUrl } } });
  const [flooder, other] = await times(2, async () => (await earmark.account()).at(gateway));
  const { turnId } = await (await hold(flooder, new Gate())).event("text");

  const [refuse, start] = [refusers[protocol](flooder, gateway), Date.now()];
  for (let sent = 0; sent < 100; sent++) await refuse();
  const metrics = await (await fetch(`http://${metrics_listen}/metrics`)).text();
  // The api hears from it four times a second.
  expect(Number(/^earmark_shed_total (\d+)/m.exec(metrics)[1])).toBeLessThan(3 + (Date.now() - start) / 200);

  expect((await flooder.cancel(turnId)).status).toBe(200);
  await until(async () => (await other.run("Hello")).status === 200);
  await until(async () => (await flooder.run("Hello")).status === 200);
});

test.each([
  ["starts turns", (client) => client.run("Hello")],
  ["only reads", (client) => client.get("/v1/billing/balance")],
])("a revoked key that %s stops using up its account's request rate", async (_, send) => {
  const replica = await earmark.addServer({ config: { limits: { requests_per_second: 5 } } });
  const user = await earmark.account();
  const { keyId, apiKey } = await user.ok("POST", "/v1/keys", { name: "leaked" });
  const thief = earmark.client(apiKey, replica);
  expect((await send(thief)).status).toBe(200);
  await user.ok("DELETE", `/v1/keys/${keyId}`);
  expect((await send(thief)).status).toBe(401);
  expect(await times(40, async () => (await send(thief)).status)).toEqual(Array(40).fill(401));
  expect((await user.at(replica).run("Hello")).last.state).toBe("completed");
});

test("new and made-up keys are looked up on two connections, and each gets its own answer", async () => {
  const users = await times(10, () => earmark.account());
  const keys = users.flatMap(({ key }) => [key, `${key}x`, `${key}y`, key]);
  const sql = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
  const waiting = async () => (await earmark.database.sql(sql)).length;

  const lock = await earmark.database.pool.connect();
  await lock.query("BEGIN; LOCK api_keys");
  const replies = Promise.all(keys.map((key) => earmark.client(key).get("/v1/me")));
  try {
    await until(waiting);
    await earmark.admin.ok("GET", "/v1/admin/accounts");
    expect(await waiting()).toBeLessThanOrEqual(2);
  } finally {
    await lock.query("ROLLBACK").finally(() => lock.release());
  }
  const answers = (await replies).map(({ status, body }) => body.accountId ?? status);
  expect(answers).toEqual(users.flatMap(({ accountId }) => [accountId, 401, 401, accountId]));
});
