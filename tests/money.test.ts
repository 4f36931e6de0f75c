import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { earmarkForFile, expectSpent, finished, Gate, model, until } from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: {
    models: {
      free: model({ price: { input: "0", output: "0" } }),
      cheap: model({ price: { input: "0.15", output: "0.60" } }),
    },
    agents: { free: { model: "free" }, cheap: { model: "cheap" } },
  },
});
const { provider, admin } = earmark;

const margin = async ({ accountId }) => (await admin.ok("GET", `/v1/admin/usage?accountId=${accountId}`)).total;
const usage = (user) => user.list("/v1/billing/usage", "records");

describe("a denial", () => {
  test.each([{ message: "Hi" }, {}])("of %j on an empty account is the envelope, and free", async (body) => {
    const user = await earmark.account({ credits: 0 });
    const [turnId, served] = [randomUUID(), provider.requests.length];
    const reply = await user.post("/v1/turns", { turnId, ...body });

    expect(reply.status).toBe(402);
    expect(reply.body).toEqual({
      reason: "insufficient_credits",
      requiredAction: "top_up_credits",
      message: expect.stringMatching(/\w/),
      turnId,
      phase: "authorizing",
      billingAuthorized: false,
      requiredMicros: expect.stringMatching(/^[1-9]\d*$/),
      availableMicros: "0",
      actionUrl: `${earmark.url}/billing?action=top_up_credits`,
    });
    expect(await user.turn(turnId)).toMatchObject({ state: "denied", billingBlock: reply.body });
    expect((await (await user.watch(turnId)).end()).events).toMatchObject([
      { type: "billing_required", ...reply.body },
    ]);
    expect(provider.requests).toHaveLength(served);
    await expectSpent(user, 0);
  });

  test("names the exact amount that lets the turn run", async () => {
    const user = await earmark.account({ credits: 0 });
    await user.credit(Number((await user.run("Hi")).body.requiredMicros) - 1);
    expect((await user.run("Hi")).status).toBe(402);
    await user.credit(1);
    expect((await user.run("Hi")).last).toMatchObject(finished(20));
  });

  test("of a reserved turn's message releases its hold", async () => {
    const user = await earmark.account({ credits: 1000 });
    const turn = await user.reserve();
    expect(await user.commit(turn, "long ".repeat(1000))).toMatchObject({
      status: 402,
      body: { reason: "insufficient_credits", turnId: turn.turnId, billingAuthorized: true },
    });
    expect(await user.turn(turn.turnId)).toMatchObject({ state: "cancelled", stopReason: "billing_required" });
    await expectSpent(user, 0);
  });
});

describe("a hold", () => {
  test("that equals the whole balance runs", async () => {
    const user = await earmark.account({ credits: 2500 });
    const turn = await user.reserve();
    expect(await user.balance()).toEqual({ balance: 2500, held: 2500, available: 0 });
    const script = provider.script();
    expect((await (await user.commit(turn, script.message)).end()).last).toMatchObject(finished(20));
    expect(script.requests[0].maxTokens).toBe(1000);
  });

  test("in the way of another turn blocks it with credits_held, until it ends", async () => {
    const user = await earmark.account({ credits: 100_000 });
    const { turnId } = await user.reserve();
    expect(await user.run("Hi")).toMatchObject({
      status: 402,
      body: { reason: "credits_held", requiredAction: "retry_later" },
    });
    await user.cancel(turnId);
    expect((await user.run("Hi")).last).toMatchObject(finished(20));
  });

  test("is extended when the usage outruns it", async () => {
    const user = await earmark.account();
    const { message } = provider.script({ text: "Hi", usage: { input: 50_000, output: 5 } });
    expect((await user.run(message)).last).toMatchObject(finished(50_010));
    expect(await margin(user)).toMatchObject({ absorbedMicros: "0" });
  });

  test("that cannot be extended caps the charge, and the rest is the operator's loss", async () => {
    const user = await earmark.account({ credits: 3000 });
    const { message } = provider.script({ text: "Hi", usage: { input: 50_000, output: 5 } });
    expect((await user.run(message)).last.chargedMicros).toBe("3000");
    expect(await margin(user)).toMatchObject({ revenueMicros: "3000", absorbedMicros: "47010" });
    await expectSpent(user, 3000);
  });
});

describe("the output cap", () => {
  const toTheCap = ({ maxTokens }) => ({
    text: "On and on",
    finish: "length",
    usage: { input: 10, output: maxTokens },
  });

  test("is lowered to what the funds cover, so that the last cents can be spent", async () => {
    const user = await earmark.account({ credits: 500 });
    const script = provider.script();
    expect((await user.run(script.message)).last).toMatchObject(finished(20));
    expect(script.requests[0].maxTokens).toBeGreaterThan(100);
    expect(script.requests[0].maxTokens).toBeLessThan(250);
  });

  test("when lowered and reached is a billing block in the stream", async () => {
    const user = await earmark.account({ credits: 500 });
    const script = provider.script(toTheCap);
    const stream = await user.run(script.message);

    expect(stream.text).toBe("On and on");
    expect(stream.last).toMatchObject({
      type: "billing_required",
      reason: "insufficient_credits",
      phase: "running",
      billingAuthorized: true,
    });
    expect(await user.turn(stream.turnId)).toMatchObject({ state: "cancelled", stopReason: "billing_required" });
    await expectSpent(user, 10 + 2 * script.requests[0].maxTokens);
  });

  test("of the model itself completes the turn with max_output", async () => {
    const user = await earmark.account();
    const { last } = await user.run(provider.script(toTheCap).message);
    expect(last).toMatchObject({ state: "completed", stopReason: "max_output", chargedMicros: "2010" });
  });

  test("cuts the stream of a provider that ignores it", async () => {
    const user = await earmark.account({ credits: 500 });
    const script = provider.script({ text: [...Array(2000).fill("word "), new Gate()] });
    const stream = await user.run(script.message);

    expect(stream.last.type).toBe("billing_required");
    expect(stream.text.length).toBeLessThanOrEqual(5 * (script.requests[0].maxTokens + 1));
    await until(() => script.requests[0].closed);
    const { balance } = await user.balance();
    expect(balance).toBeGreaterThanOrEqual(0);
    expect(balance).toBeLessThan(200);
  });
});

describe("a charge", () => {
  test("is rounded up once for a call", async () => {
    const user = await earmark.account();
    const { message } = provider.script({ text: "Hi", usage: { input: 7, output: 3 } });
    expect((await user.run({ agent: "cheap", message })).last).toMatchObject(finished(Math.ceil(1.05 + 1.8)));
  });

  test("of a model priced 0 lets it run on an empty account", async () => {
    const user = await earmark.account({ credits: 0 });
    expect((await user.run({ agent: "free", message: "Hi" })).last).toMatchObject(finished(0));
    const turn = await user.reserve({ agent: "free" });
    expect((await (await user.commit(turn, "Hi")).end()).last).toMatchObject(finished(0));
  });

  test("for a cancel before any text is the prompt's, marked as estimated", async () => {
    const user = await earmark.account();
    const [turnId, gate] = [randomUUID(), new Gate()];
    const { message } = provider.script({ text: [gate] });
    const stream = await user.submit({ turnId, message: `${message} ${"word ".repeat(4000)}` });
    await gate.reached();
    await user.cancel(turnId);

    const charged = Number((await stream.end()).last.chargedMicros);
    expect(charged).toBeGreaterThan(2000);
    expect(charged).toBeLessThan(10_000);
    expect(await usage(user)).toMatchObject([{ estimated: true, usage: { outputTokens: "0" } }]);
    await expectSpent(user, charged);
  });

  test("is shown to the customer without the provider's cost, which is recorded apart", async () => {
    const user = await earmark.account();
    const { turnId } = await user.run("Hi");
    expect(await usage(user)).toMatchObject([
      { turnId, kind: "model", name: "small", chargedMicros: "20", usage: { inputTokens: "10", outputTokens: "5" } },
    ]);
    for (const path of ["billing/usage", "billing/ledger", `turns/${turnId}`, `turns/${turnId}/audit`]) {
      expect(`${(await user.get(`/v1/${path}`)).bytes}`).not.toMatch(/cost/i);
    }
    expect(await margin(user)).toMatchObject({ revenueMicros: "20", costMicros: "10", marginMicros: "10" });
  });
});

describe("the books", () => {
  test.each(["UPDATE ledger SET amount = 1", "DELETE FROM ledger", "TRUNCATE ledger"])("refuse %s", async (change) => {
    await expect(earmark.database.sql(change)).rejects.toThrow("append-only");
  });

  test.each(["credit", "held"])("fail `earmark verify` when an account's %s is off by one micro", async (column) => {
    const { accountId } = await earmark.account();
    const shift = (by) =>
      earmark.database.sql(`UPDATE accounts SET ${column} = ${column} + $1 WHERE id = $2`, by, accountId);
    await shift(1);
    const { status, stdout, stderr } = await earmark.server.command(["verify"]);
    await shift(-1);
    expect(status).toBe(1);
    expect(stdout + stderr).toContain(accountId);
  });
});
