// Turns. Input is free and an output token costs 2 micros, so every hold is known exactly.

import { randomUUID } from "node:crypto";
import { Gate, type ModelRequest, type Step, type Stream } from "../support/index.ts";
import type { Books, Hold, Need } from "./books.ts";
import { type Chooser, onHold, type TurnPlan, WINDOW_HOURS, type World } from "./operation.ts";

export const [FIRST_HOLD, TOOL_PRICE] = [3000, 2500];
const [LEAST_TOKENS, MOST_TOKENS, LAST_ANSWER_TOKENS] = [16, 1000, 5];

const price = ({ percent = 0 }: TurnPlan, micros: number): number => Math.ceil((micros * percent) / 100);

function modelCall({ charged }: Hold, plan: TurnPlan): Need & { wanted: number } {
  const [least, wanted] = [LEAST_TOKENS, MOST_TOKENS].map((tokens) => charged + price(plan, 2 * tokens));
  return { least, wanted, feature: plan.feature };
}

function predictStart(books: Books, hold: Hold, plan: TurnPlan): string {
  plan.percent = books.percent;
  const need = modelCall(hold, plan);
  const block = books.grow(hold, need);
  if (block) {
    books.settle(hold);
    return block;
  }
  Object.assign(hold, { stage: "running", expires: undefined, amount: Math.min(hold.amount, need.wanted) });
  books.followPlan();
  plan.cap = plan.percent ? Math.min(Math.floor((hold.amount * 50) / plan.percent), MOST_TOKENS) : MOST_TOKENS;
  return `running: cap ${plan.cap}`;
}

/** Charges each remaining step until one is blocked. */
function predictRest(books: Books, hold: Hold, plan: TurnPlan): string | undefined {
  const { outputTokens, cap = 0 } = plan;
  const shortfall =
    outputTokens > cap && (books.grow(hold, { ...modelCall(hold, plan), least: price(plan, 2000) }) ?? "credits_held");
  hold.charged += price(plan, 2 * Math.min(outputTokens, cap));
  if (shortfall || !plan.callsTool) return shortfall || undefined;

  const toolBlock = books.grow(hold, { least: hold.charged + price(plan, TOOL_PRICE), feature: "tools" });
  if (toolBlock) return toolBlock;
  hold.charged += price(plan, TOOL_PRICE);
  const block = books.grow(hold, modelCall(hold, plan));
  if (!block) hold.charged += price(plan, 2 * LAST_ANSWER_TOKENS);
  return block;
}

/** Sends the message. The model waits at the plan's gate, and obeys the cap that it is given. */
async function start({ earmark }: World, plan: TurnPlan, send: (message: string) => Promise<Stream>): Promise<string> {
  const called = new Gate();
  const first: Step = ({ maxTokens }: ModelRequest) => {
    called.open();
    const usage = { input: 10, output: Math.min(plan.outputTokens, maxTokens) };
    if (plan.outputTokens > maxTokens) return { text: [plan.gate, "Cut"], usage, finish: "length" };
    return { text: [plan.gate, "Whole"], usage, toolCalls: plan.callsTool ? [{ name: "lookup" }] : [] };
  };
  const script = earmark.provider.script(first, { text: "Last", usage: { input: 10, output: LAST_ANSWER_TOKENS } });
  const stream = await send(script.message);
  plan.stream = stream;
  await Promise.race([called.pass(), stream.end()]);
  if (script.requests.length > 0) return `running: cap ${script.requests[0].maxTokens}`;
  return stream.body?.reason ?? JSON.stringify(stream.body ?? stream.events);
}

function newTurn({ random, books, turns }: World): { hold: Hold; plan: TurnPlan; request: object } {
  const [id, user, isLarge] = [randomUUID(), random.between(0, 1), random.percent(20)];
  const maxCharge = random.percent(20) ? random.pick([20, 500, 3000]) : undefined;
  const outputTokens = random.pick([1, 7, random.between(1, MOST_TOKENS), MOST_TOKENS]);
  const feature = isLarge ? "largeModel" : undefined;
  const plan: TurnPlan = { feature, outputTokens, callsTool: random.percent(35), gate: new Gate() };
  turns.set(id, plan);
  return {
    hold: { id, user, maxCharge, stage: "authorized", month: books.month, amount: 0, charged: 0 },
    plan,
    request: { turnId: id, idempotencyKey: id, agent: isLarge ? "large" : "default", maxChargeMicros: maxCharge },
  };
}

export const submit: Chooser = (world) => {
  const { hold, plan, request } = newTurn(world);
  return {
    predict: (books) => predictStart(books, hold, plan),
    act: () => start(world, plan, (message) => world.users[hold.user!].submit({ ...request, message })),
  };
};

export const authorize: Chooser = (world) => {
  const { hold, plan, request } = newTurn(world);
  return {
    predict(books) {
      hold.expires = books.hour + WINDOW_HOURS;
      const need = modelCall(hold, { ...plan, percent: books.percent });
      const block = books.grow(hold, { ...need, wanted: Math.max(FIRST_HOLD, need.least), partial: true });
      return block ?? `authorized: ${hold.amount}`;
    },
    async act() {
      const { body } = await world.users[hold.user!].post("/v1/turns", request);
      return body.reason ?? `${body.state}: ${body.heldMicros}`;
    },
  };
};

export const commit = onHold("authorized", (world, { id, user }) => {
  const [plan, keys] = [world.turns.get(id)!, { turnId: id, idempotencyKey: id }];
  return {
    predict: (books, hold) => predictStart(books, hold, plan),
    act: () => start(world, plan, (message) => world.users[user!].commit(keys, message)),
  };
});

export const finish = onHold("running", ({ turns, users }, { id, user }) => {
  const plan = turns.get(id)!;
  return {
    predict(books, hold) {
      const outcome = predictRest(books, hold, plan) ?? "completed";
      books.settle(hold);
      return `${outcome}: ${hold.charged}`;
    },
    async act() {
      plan.gate.open();
      const { last } = await plan.stream!.end();
      return `${last.reason ?? last.state ?? last.message}: ${(await users[user!].turn(id)).chargedMicros}`;
    },
  };
});

/** A running turn has written nothing yet, so it is free too. */
export const cancel = (stage: Hold["stage"]): Chooser =>
  onHold(stage, ({ turns, users }, { id, user }) => ({
    predict(books, hold) {
      books.settle(hold);
      return "cancelled: 0";
    },
    async act() {
      await users[user!].cancel(id);
      await turns.get(id)!.stream?.end();
      const { state, chargedMicros } = await users[user!].turn(id);
      return `${state}: ${chargedMicros}`;
    },
  }));
