import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { earmarkForFile, expectSpent, finished, Gate, model, times, until } from "./support/vitest.ts";

// Input is free and the cap is the least that a turn runs with, so every turn holds and costs the same.
const PRICE = 16 * 1000;
const earmark = await earmarkForFile({
  proxy: true,
  config: ({ tools }) => ({
    tools: { slow: tools.config("slow"), echo: tools.config("echo") },
    models: { flat: model({ max_output_tokens: 16, price: { input: "0", output: "1000" } }) },
    agents: { flat: { model: "flat" }, busy: { model: "small", tools: ["slow", "echo"] } },
  }),
});
const { provider, database, proxy } = earmark;

const customer = async (fields) => (await earmark.account(fields)).patient();

const total = (streams) => streams.reduce((sum, { last }) => sum + Number(last?.chargedMicros ?? 0), 0);
const finalStates = ({ transitions }) =>
  transitions.filter(({ state }) => /completed|failed|cancelled|expired/.test(state));

describe("200 turns at once against funds for 20", () => {
  test("overspend by nothing, and the provider serves only what was paid for", async () => {
    const user = await customer({ credits: 20 * PRICE });
    const script = provider.script(...Array(200).fill({ text: "Paid", usage: { input: 10, output: 16 } }));
    const streams = await times(200, () => user.run({ agent: "flat", message: script.message }));

    expect(streams.filter(({ last }) => last?.state === "completed")).toHaveLength(20);
    expect(streams.filter(({ status }) => status === 402)).toHaveLength(180);
    expect(script.requests).toHaveLength(20);
    expect(await user.balance()).toEqual({ balance: 0, held: 0, available: 0 });
    await expectSpent(user, 20 * PRICE);
  });

  test("with lowered caps, in phases or not, are charged exactly what was served", async () => {
    const user = await customer({ credits: 20 * 2010 });
    const worstCase = ({ maxTokens }) => ({ text: "Paid", usage: { input: 10, output: maxTokens } });
    const script = provider.script(...Array(200).fill(worstCase));
    const inPhases = async () => {
      const { status, body } = await user.post("/v1/turns");
      if (status === 200) await (await user.commit(body, script.message)).end();
    };
    await Promise.all([
      times(200, (index) => (index % 4 === 3 ? inPhases() : user.run(script.message))),
      earmark.verify(),
    ]);

    const served = script.requests.reduce((sum, { usage }) => sum + usage.input + 2 * usage.output, 0);
    expect(served).toBeGreaterThan(0);
    expect(served).toBeLessThanOrEqual(20 * 2010);
    await expectSpent(user, served);
  });
});

test("three cancels racing with the end of the answer settle once", async () => {
  const user = await customer();
  const streams = await times(40, async (index) => {
    const { stream, gate } = await earmark.pausedTurn(user);
    setTimeout(gate.open, index % 10);
    const replies = await times(3, () => user.cancel(stream.turnId));
    await stream.end();

    const turn = await user.turn(stream.turnId);
    expect(finalStates(turn)).toHaveLength(1);
    expect(stream.all("done")).toMatchObject([{ state: turn.state, chargedMicros: turn.chargedMicros }]);
    // A cancel that found the turn unfinished wins.
    for (const { body } of replies) expect(turn.state).toBe(body.state === "completed" ? "completed" : "cancelled");
    return stream;
  });
  expect(await user.charges()).toHaveLength(40);
  await expectSpent(user, total(streams));
});

test("a message, a cancel and the expiry racing settle once", async () => {
  const user = await customer({ credits: 100_000_000 });
  const turns = await times(60, () => user.reserve());
  const scripts = turns.map(() => provider.script());
  await times(60, async (index) => {
    // The pauses only vary who comes first.
    await sleep(index);
    await Promise.all([
      user.commit(turns[index], scripts[index].message).then((stream) => stream.end()),
      sleep(index % 5).then(() => user.cancel(turns[index].turnId)),
      index === 30 && database.advanceClock(601),
    ]);
  });

  await until(async () => (await user.balance()).held === 0);
  let charged = 0;
  for (const [index, { turnId }] of turns.entries()) {
    const turn = await user.turn(turnId);
    const ran = turn.transitions.some(({ state }) => state === "running");
    expect(finalStates(turn)).toHaveLength(1);
    expect(scripts[index].requests.length).toBeLessThanOrEqual(ran ? 1 : 0);
    if (!ran) expect(turn.chargedMicros).toBe("0");
    charged += Number(turn.chargedMicros);
  }
  await expectSpent(user, charged);
});

test("of 16 messages at once in one session, one runs", async () => {
  const user = await customer();
  const [sessionId, gate] = [randomUUID(), new Gate()];
  const { message } = provider.script({ text: [gate, "Mine"] });
  const streams = await times(16, () => user.submit({ sessionId, message }));
  gate.open();
  await Promise.all(streams.map((stream) => stream.end()));
  expect(streams.map(({ status }) => status).sort()).toEqual([200, ...Array(15).fill(409)]);
  await expectSpent(user, 20);
});

test("a locked account stalls no other", async () => {
  const [locked, other] = [await customer(), await customer()];
  const session = await database.pool.connect();
  await session.query(`BEGIN; SELECT FROM accounts WHERE id = '${locked.accountId}' FOR UPDATE`);
  const request = { idempotencyKey: "key", message: "Hi" };
  const waiting = locked.run(request);
  const streams = await times(8, () => other.run("Hi"));
  await session.query("ROLLBACK").finally(() => session.release());

  for (const { last } of streams) expect(last).toMatchObject(finished(20));
  expect([200, 503]).toContain((await waiting).status);
  expect((await locked.run(request)).last).toMatchObject(finished(20));
  await expectSpent(locked, 20);
});

test.each([
  ["a plain turn", 2, {}],
  ["a turn with a tool call", 4, { toolCalls: [{ name: "echo" }] }],
])("%s takes %i commits", async (_, commits, step) => {
  const user = await customer();
  const statements = [];
  proxy.onStatement = (statement) => statements.push(statement);
  const counts = [];
  // A turn that is held up checks its user again, so the fewest of several is what counts.
  for (let tries = 0; tries < 20 && !counts.includes(commits); tries++) {
    const { turnId } = await user.run({ agent: "busy", message: provider.script(step).message });
    counts.push(statements.filter((statement) => /apply_batch/.test(statement) && statement.includes(turnId)).length);
  }
  expect(Math.min(...counts)).toBe(commits);
});

describe("a commit that lands but whose reply is lost", () => {
  test("at the start makes one run and one charge", async () => {
    const user = await customer();
    const [turnId, script] = [randomUUID(), provider.script()];
    const lost = proxy.cutAfterCommit(new RegExp(`apply_batch[^]*${turnId}`));
    const send = () => user.run({ turnId, message: script.message });
    await Promise.all([lost, send()]);

    expect((await send()).last).toMatchObject(finished(20));
    expect(script.requests).toHaveLength(1);
    await expectSpent(user, 20);
  });

  test("at the settlement, three times over, makes one ledger entry", async () => {
    const user = await customer();
    const { stream, gate } = await earmark.pausedTurn(user);
    const lost = times(3, () => proxy.cutAfterCommit(new RegExp(`apply_batch[^]*${stream.turnId}`)));
    gate.open();
    await lost;

    expect((await stream.end()).last).toMatchObject(finished(20));
    expect(await user.charges()).toHaveLength(1);
    await expectSpent(user, 20);
  });

  test("at the end of a tool call still stops a turn whose key was revoked meanwhile", async () => {
    const [user, gate] = [await customer(), new Gate()];
    earmark.tools.on("slow", () => gate.pass().then(() => ({ result: "Done." })));
    const { stream, script } = await earmark.callTools(user, [{ name: "slow" }], { agent: "busy" });
    await Promise.all([gate.reached(), stream.event("tool_call")]);
    await user.ok("DELETE", `/v1/keys/${user.keyId}`);
    const lost = proxy.cutAfterCommit(new RegExp(`apply_batch[^]*${stream.turnId}`));
    gate.open();
    await lost;

    expect((await stream.end()).last).toMatchObject({ type: "error", code: "unauthenticated" });
    expect(script.requests).toHaveLength(1);
  });
});
