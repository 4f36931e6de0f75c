import { expect, test } from "vitest";
import { FREE_INPUT, spend } from "../support/billing.ts";
import { earmarkForFile, Gate, times } from "../support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    models: { small: FREE_INPUT },
    tools: { lookup: tools.config("lookup") },
    agents: { default: { tools: ["lookup"] } },
    plans: {
      free: { included: "0.01", tools: [], models: ["small"] },
      pro: { included: "0.05", price_percent: 50 },
      postpaid: { included: "0.001", credit_line: "0.02" },
    },
  }),
});
const { admin, provider, database } = earmark;
const balanceOf = (user) => user.ok("GET", "/v1/billing/balance");
const books = async (user) =>
  (await user.charges()).reverse().map(({ fromBook, amountMicros }) => [fromBook, amountMicros]);

test("the plans on offer are listed", async () => {
  const { plans, checkout } = await (await earmark.account()).ok("GET", "/v1/billing/plans");
  const byName = Object.fromEntries(plans.map((plan) => [plan.name, plan]));
  expect(byName.free).toMatchObject({ includedMicros: "10000", pricePercent: 100, tools: [], models: ["small"] });
  expect(byName.postpaid).toMatchObject({ creditLineMicros: "20000", forSale: false });
  expect(byName.pro).not.toHaveProperty("tools");
  expect(checkout).toBe(false);
});

test("an unknown plan and values out of range are refused by name", async () => {
  const user = await earmark.account({ plan: "free" });
  const refusals = [
    [await admin.post("/v1/admin/accounts", { name: "A", plan: "gold" }), /gold/],
    [await admin.patch(user.accountPath, { plan: "gold" }), /gold/],
    [await admin.patch(user.accountPath, { pricePercent: 10_001 }), /pricePercent/],
    [await admin.patch(user.accountPath, { spendingLimitMicros: -1 }), /spendingLimitMicros/],
  ];
  for (const [{ status, body }, cause] of refusals) {
    expect([status, body.error.message]).toEqual([400, expect.stringMatching(cause)]);
  }
  expect((await balanceOf(user)).plan).toBe("free");
});

test("a PATCH leaves out what it does not name, and null clears", async () => {
  const { accountPath } = await earmark.account({ plan: "pro" });
  await admin.ok("PATCH", accountPath, { spendingLimitMicros: 0, pricePercent: 0 });
  expect(await admin.ok("PATCH", accountPath, { pricePercent: null })).toMatchObject({
    plan: "pro",
    spendingLimitMicros: "0",
  });
  expect(await admin.ok("GET", accountPath)).not.toHaveProperty("pricePercent");
});

test("the allowance is spent first, then bought credit, then the credit line", async () => {
  const user = await earmark.account({ plan: "postpaid", credits: 500 });
  await admin.ok("PATCH", user.accountPath, { hasPaymentMethod: true });
  await spend(earmark, user, 800);
  await spend(earmark, user, 5000);
  expect(await books(user)).toEqual([
    ["allowance", "-800"],
    ["allowance", "-200"],
    ["credit", "-4800"],
  ]);
  expect(await balanceOf(user)).toMatchObject({
    balanceMicros: "-4300",
    allowanceMicros: "0",
    creditLineMicros: "20000",
    availableMicros: "15700",
    spentMicros: "5800",
  });
});

test("changing plan back and forth grants no second allowance", async () => {
  const user = await earmark.account({ plan: "free", credits: 0 });
  await spend(earmark, user, 10_000);
  const allowances = [];
  for (const plan of ["pro", "free", null, "free", "pro"]) {
    await admin.ok("PATCH", user.accountPath, { plan });
    allowances.push((await balanceOf(user)).allowanceMicros);
  }
  expect(allowances).toEqual(["40000", "0", "0", "0", "40000"]);
});

test("the price percentage is the account's, else the plan's, and a turn keeps the one it began with", async () => {
  const user = await earmark.account({ plan: "pro" });
  const gate = new Gate();
  const script = provider.script({ text: [gate], toolCalls: [{ name: "lookup" }] }, { text: "Done." });
  const stream = await user.submit(script.message);
  await gate.reached();
  await admin.ok("PATCH", user.accountPath, { pricePercent: 333 });
  gate.open();
  expect((await stream.end()).last.chargedMicros).toBe("510");
  expect((await user.run("Hello")).last.chargedMicros).toBe("34");
  expect((await user.ok("GET", "/v1/tools")).tools[0].priceMicros).toBe("3330");
});

test("a tool outside the plan stays in the catalog, and calling it is a billing block", async () => {
  const user = await earmark.account({ plan: "free" });
  expect((await user.ok("GET", "/v1/tools")).tools.map(({ name }) => name)).toEqual(["lookup"]);
  const stream = await user.run(provider.script({ toolCalls: [{ name: "lookup" }] }).message);
  expect(stream.events).toMatchObject([
    { type: "tool_call" },
    { type: "tool_result", isError: true },
    { type: "billing_required", reason: "plan_upgrade_required", phase: "running", billingAuthorized: true },
  ]);
  expect(earmark.tools.of(stream.turnId)).toEqual([]);
  expect(await user.turn(stream.turnId)).toMatchObject({ state: "cancelled", chargedMicros: "10", heldMicros: "0" });
});

test("concurrent turns pass neither the account's limit nor a user's", async () => {
  const owner = await earmark.account();
  const limited = await owner.colleague({ permissions: ["*"], spendingLimitMicros: 6000 });
  await admin.ok("PATCH", owner.accountPath, { spendingLimitMicros: 10_000 });
  const costly = () => provider.script({ text: "Long.", usage: { input: 1, output: 1000 } }).message;
  const completed = async (user) =>
    (await times(12, () => user.run(costly()))).filter(({ last }) => last?.state === "completed").length;
  expect([await completed(limited), await completed(owner)]).toEqual([3, 2]);
  expect(await balanceOf(owner)).toMatchObject({ spentMicros: "10000", heldMicros: "0" });
});

test("a user's limit counts what was spent before it was set, and binds no colleague", async () => {
  const user = await earmark.account();
  await user.run("Hello");
  await admin.ok("PATCH", user.userPath, { spendingLimitMicros: 41 });
  expect((await user.run("Hello")).body).toMatchObject({ reason: "spending_limit_reached", availableMicros: "31" });
  expect((await (await user.colleague()).run("Hello")).last.state).toBe("completed");
});

test("suspension stops a running turn at its next paid step", async () => {
  const user = await earmark.account();
  const gate = new Gate();
  const stream = await user.submit(provider.script({ text: [gate], toolCalls: [{ name: "lookup" }] }).message);
  await gate.reached();
  await admin.ok("PATCH", user.accountPath, { suspended: true });
  gate.open();
  expect((await stream.end()).last).toMatchObject({ type: "billing_required", reason: "account_suspended" });
  expect(earmark.tools.of(stream.turnId)).toEqual([]);
});

test("a limit reached on 31 January is gone on 1 February, with no background job", async () => {
  await earmark.server.restart("SIGTERM", { turns: { sweep_interval: "1h" } });
  await database.setClock("2041-01-31T23:58:00Z");
  const user = await earmark.account({ plan: "free", credits: 0 });
  await admin.ok("PATCH", user.accountPath, { spendingLimitMicros: 4000 });
  await spend(earmark, user, 4000);
  expect((await user.run("Hello")).body.reason).toBe("spending_limit_reached");

  await database.setClock("2041-02-01T00:00:00Z");
  expect((await user.run("Hello")).last.state).toBe("completed");
  expect(await balanceOf(user)).toMatchObject({ balanceMicros: "9990", spentMicros: "10" });
  const ledger = await user.list("/v1/billing/ledger", "entries");
  expect(ledger.find(({ kind }) => kind === "lapse").amountMicros).toBe("-6000");
});

test("a hold counts against the month in which it was made", async () => {
  await database.setClock("2041-03-31T23:58:00Z");
  const user = await earmark.account({ plan: "free", credits: 0 });
  const turn = await user.reserve();
  await database.setClock("2041-04-01T00:01:00Z");
  expect((await (await user.commit(turn, "Hello")).end()).last.chargedMicros).toBe("10");
  expect(await balanceOf(user)).toMatchObject({ balanceMicros: "10000", spentMicros: "0", heldMicros: "0" });
});
