import { expect, test } from "vitest";
import { Books, PLANS } from "./model/books.ts";
import * as money from "./model/money.ts";
import { WINDOW_HOURS } from "./model/operation.ts";
import * as turns from "./model/turns.ts";
import { FREE_INPUT } from "./support/billing.ts";
import { Random } from "./support/random.ts";
import { earmarkForTest, model } from "./support/vitest.ts";

/** `MODEL_SEEDS=7,8,9` tries others. */
const SEEDS = process.env.MODEL_SEEDS?.split(",").map(Number) ?? [2, 5];
const STEPS = 400;

/** The eight reasons for a block, and nine other replies. */
const OUTCOMES = 17;

/** The server waits a moment for other holds before it answers credits_held, so a run has only a few of those. */
const WAITS = 2;

const decimal = (micros) => `${micros / 1e6}`;
const config = ({ tools }) => ({
  turns: {
    hold: decimal(turns.FIRST_HOLD),
    submit_window: `${WINDOW_HOURS}h`,
    run_deadline: "7d",
    sweep_interval: "50ms",
  },
  models: { small: FREE_INPUT, large: model(FREE_INPUT) },
  tools: { lookup: tools.config("lookup", { price: decimal(turns.TOOL_PRICE) }) },
  agents: { default: { tools: ["lookup"] }, large: { model: "large", instructions: "Be brief.", tools: ["lookup"] } },
  plans: Object.fromEntries(
    Object.entries(PLANS).map(([name, plan]) => [
      name,
      {
        included: decimal(plan.included),
        credit_line: decimal(plan.creditLine),
        price_percent: plan.percent,
        tools: plan.tools ? undefined : [],
        models: plan.largeModel ? undefined : ["small"],
      },
    ]),
  ),
});

const choosers = { ...turns, ...money, cancel: turns.cancel("authorized"), stop: turns.cancel("running") };
const weights = {
  submit: 6,
  authorize: 3,
  commit: 3,
  finish: 9,
  cancel: 1,
  stop: 1,
  createReservation: 3,
  changeReservation: 5,
  credit: 2,
  refund: 1,
  updateAccount: 4,
  limitUser: 1,
  passTime: 3,
};
const deck = Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name));

test.each(SEEDS)("the model predicts every reply and balance, with seed %i", { timeout: 240_000 }, async (seed) => {
  const earmark = await earmarkForTest({ config });
  await earmark.database.setClock(money.timeAt(0));
  const owner = await earmark.account({ credits: 0 });
  const users = [owner, await owner.colleague()];
  const world = { earmark, users, random: new Random(seed), books: new Books(), turns: new Map() };

  const story = [];
  const play = async (name, waitsLeft) => {
    const [operation, books] = [choosers[name](world), world.books.copy()];
    const predicted = operation?.predict(books);
    if (!operation || (predicted.startsWith("credits_held") && name !== "finish" && waitsLeft <= 0)) return;
    story.push({ name, outcome: predicted });
    const message = `step ${story.length}, ${name}, after ${JSON.stringify(world.books)}`;
    expect(await operation.act(), message).toBe(predicted);
    world.books = books;
    const balance = () => owner.ok("GET", "/v1/billing/balance");
    // Only expiry is left to a sweep.
    const check = name === "passTime" ? expect.poll(balance, { message }) : expect(await balance(), message);
    await check.toMatchObject(books.balance());
  };
  while (story.length < STEPS) {
    await play(world.random.pick(deck), WAITS - story.filter(({ outcome }) => outcome === "credits_held").length);
  }
  while (world.books.holds.some(({ stage }) => stage === "running")) await play("finish");

  const charges = {};
  for (const { reference, amount } of await earmark.database.sql("SELECT * FROM ledger WHERE kind = 'charge'")) {
    charges[reference] = (charges[reference] ?? 0) + Number(amount);
  }
  expect(charges).toEqual(world.books.charges);
  const entries = await owner.list("/v1/billing/ledger", "entries");
  const explained = entries.reduce((total, { amountMicros }) => total + Number(amountMicros), 0);
  expect(`${explained}`).toBe(world.books.balance().balanceMicros);
  await earmark.verify();

  // A run that met little would prove little.
  if (process.env.MODEL_SEEDS) return;
  expect(world.books.month).toBeGreaterThan(1);
  expect(new Set(story.map(({ outcome }) => outcome.split(":")[0])).size).toBe(OUTCOMES);
});
