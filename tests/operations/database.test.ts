import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { readFeed, spend } from "../support/billing.ts";
import { startPgBouncer } from "../support/pgbouncer.ts";
import { agentNode, restingRun, startRun } from "../support/runs.ts";
import { earmarkForTest, Gate, times, until } from "../support/vitest.ts";

const withTool = ({ tools }) => ({ tools: { pay: tools.config("pay") }, agents: { default: { tools: ["pay"] } } });

test("while Postgres is down new requests get 503, and running turns wait and finish", async () => {
  const earmark = await earmarkForTest({ config: withTool, postgres: { fsync: "off" } });
  const { provider, postgres, tools } = earmark;
  const user = await earmark.account();
  for (const stop of ["stop", "crash"]) {
    const gate = new Gate();
    const script = provider.script({ text: ["One", gate], toolCalls: [{ name: "pay" }] }, { text: " two" });
    const stream = await user.submit(script.message);
    await stream.event("text");
    await postgres[stop]();
    gate.open();

    const request = { turnId: randomUUID(), message: "Hello" };
    for (const { status, body } of [await user.run(request), await user.get("/v1/billing/balance")]) {
      expect([status, body.error.code]).toEqual([503, "unavailable"]);
    }
    await until(async () => (await user.get("/readyz")).status === 503);
    expect([(await user.get("/healthz")).status, tools.of(stream.turnId)]).toEqual([200, []]);

    await postgres.resume();
    expect((await stream.end()).last).toMatchObject({ state: "completed", chargedMicros: "1040" });
    expect([stream.text, script.requests.length]).toEqual(["One two", 2]);
    await until(async () => (await user.run(request)).last?.state === "completed");
  }
  expect(await user.balance()).toMatchObject({ balance: 10_000_000 - 2 * 1060, held: 0 });
});

test("a locked account stalls no other, and goes on once it is free", async () => {
  const earmark = await earmarkForTest({ config: { database: { pool_size: 4 } } });
  const [locked, free] = [await times(8, () => earmark.account()), await earmark.account()];
  const gate = new Gate();
  const running = await times(24, (index) =>
    locked[index % 8].submit(earmark.provider.script({ text: ["Hi", gate] }).message),
  );
  await gate.reached(24);

  const connection = await earmark.database.pool.connect();
  try {
    await connection.query("BEGIN");
    await connection.query("SELECT FROM accounts WHERE id <> $1 FOR UPDATE", [free.accountId]);
    gate.open();
    for (let round = 0; round < 5; round++) {
      const streams = await times(4, () => free.run("Hello"));
      expect(streams.map(({ last, body }) => last?.state ?? body)).toEqual(Array(4).fill("completed"));
    }
    expect(running.flatMap((stream) => stream.all("done"))).toEqual([]);
  } finally {
    await connection.query("COMMIT").finally(() => connection.release());
  }
  for (const stream of running) expect((await stream.end()).last.state).toBe("completed");
});

test("two replicas migrate, serve and verify behind PgBouncer in transaction mode", async () => {
  const config = async (earmark) => ({ ...withTool(earmark), database: { url: await startPgBouncer(earmark) } });
  const earmark = await earmarkForTest({ config, serve: false });
  const servers = await times(2, () => earmark.addServer());
  const user = await earmark.account();
  const streams = await times(20, (index) =>
    user.at(servers[index % 2]).run(earmark.provider.script({ toolCalls: [{ name: "pay" }] }).message),
  );
  expect(streams.map(({ last, body }) => last?.chargedMicros ?? body)).toEqual(Array(20).fill("1040"));

  const turn = await user.reserve();
  await user.upload(turn, 0, "notes.txt", "Notes", "text/plain");
  await (await user.commit(turn, "Hello")).end();
  await spend(earmark, user, 5);
  expect((await restingRun(user, await startRun(user, [agentNode("a", "Hello")]))).state).toBe("completed");
  expect((await earmark.admin.ok("GET", "/v1/admin/usage")).total.revenueMicros).toBe(`${20 * 1040 + 45}`);
  expect((await readFeed(earmark)).events.filter(({ type }) => type === "turn.finished")).toHaveLength(22);
  expect(await servers[0].command(["verify"])).toMatchObject({ status: 0 });
});
