// What the operator, Stripe and the calendar do to an account.

import { randomUUID } from "node:crypto";
import { reserve } from "../support/billing.ts";
import type { Reply } from "../support/index.ts";
import type { Hold, Settings } from "./books.ts";
import { type Chooser, type Operation, onHold, WINDOW_HOURS, type World } from "./operation.ts";

function change(predict: (books: World["books"]) => unknown, act: () => Promise<unknown>): Operation {
  return {
    predict(books) {
      predict(books);
      books.followPlan();
      return "changed";
    },
    act: () => act().then(() => "changed"),
  };
}

/** Credits and refunds keep the account near empty, where every rule matters. */
export const credit: Chooser = ({ random, users, books }) => {
  const micros = Math.max(-books.credit, 0) + random.pick([1, 40, 2000, random.between(1, 6000)]);
  return change(
    (books) => (books.credit += micros),
    () => users[0].credit(micros),
  );
};

/** A grant becomes a payment, which is refunded as by a Stripe webhook. It can leave a debt, also under holds. */
export const refund: Chooser = ({ random, users, earmark, books }) => {
  const micros = Math.max(books.credit, 0) + random.between(1, 2500);
  const statement = `SELECT do_reverse_payment(add_funds(credit_payment(a, $3, $2), 'credit', -$2::bigint, $3),
      jsonb_build_object('id', $3::text, 'ticket', 1, 'paid', 1, 'returned', 1))
    FROM accounts a WHERE id = $1 AND set_config('earmark.low_balance', '0', true) = '0' FOR NO KEY UPDATE`;
  return change(
    (books) => (books.credit -= micros),
    () => earmark.database.sql(statement, users[0].accountId, micros, randomUUID()),
  );
};

export const updateAccount: Chooser = ({ random, users, earmark }) => {
  const plan = { plan: random.pick([null, "free", "pro", "postpaid", "postpaid"] as const) };
  const rarely = { suspended: random.percent(8), paymentFailed: random.percent(30) };
  const settings: Partial<Settings> = random.pick([
    plan,
    { ...plan, hasPaymentMethod: random.percent(65) },
    { spendingLimitMicros: random.pick([null, null, random.between(0, 12_000)]) },
    { pricePercent: random.pick([null, null, 0, 33, 250]) },
  ]);
  Object.assign(settings, rarely);
  return change(
    (books) => Object.assign(books.settings, settings),
    () => earmark.admin.ok("PATCH", users[0].accountPath, settings),
  );
};

export const limitUser: Chooser = ({ random, users, earmark }) => {
  const [user, spendingLimitMicros] = [random.between(0, 1), random.pick([null, random.between(0, 6000)])];
  return change(
    (books) => (books.userLimits[user] = spendingLimitMicros),
    () => earmark.admin.ok("PATCH", users[user].userPath, { spendingLimitMicros }),
  );
};

/** The clock is at `hour` of a calendar that starts ten hours before a month ends. */
export function timeAt(hour: number): Date {
  return new Date(Date.UTC(2041, 0, 31, 14 + hour));
}

/** Five hours pass. In the middle of a month with no turn running, the clock goes on to near its end. */
export const passTime: Chooser = ({ books, earmark }) => {
  const isRunning = books.holds.some(({ stage }) => stage === "running");
  const now = timeAt(books.hour);
  const nearEnd = (Date.UTC(2041, books.month + 1, 1, -10) - timeAt(0).getTime()) / 3_600_000;
  const hour = now.getUTCDate() > 1 && books.hour < nearEnd && !isRunning ? nearEnd : books.hour + 5;
  return change(
    (next) => next.passTime(hour, timeAt(hour).getUTCMonth() !== now.getUTCMonth()),
    () => earmark.database.setClock(timeAt(hour)),
  );
};

const described = ({ body }: Reply): string =>
  body.reason ?? body.error?.code ?? `${body.state}: ${body.heldMicros} ${body.chargedMicros}`;

export const createReservation: Chooser = ({ random, users, earmark, books: { month, hour } }) => {
  const least = random.between(1, 4000);
  const hold: Hold = { id: "", stage: "reservation", month, amount: 0, charged: 0, expires: hour + WINDOW_HOURS };
  return {
    predict: (books) => books.grow(hold, { least }) ?? `held: ${least} 0`,
    async act() {
      const reply = await reserve(earmark, users[0], least);
      hold.id = reply.body.reservationId;
      return described(reply);
    },
  };
};

export const changeReservation = onHold("reservation", ({ random, earmark }, { id, amount }) => {
  const [action, amountMicros] = [
    random.pick(["extend", "settle", "settle", "release"]),
    random.between(1, amount + 200),
  ];
  const body = action === "release" ? {} : { amountMicros, idempotencyKey: randomUUID() };
  return {
    predict(books, hold) {
      if (action === "extend") {
        const block = books.grow(hold, { least: amount + amountMicros });
        if (!block) hold.expires = books.hour + WINDOW_HOURS;
        return block ?? `held: ${hold.amount} 0`;
      }
      if (action === "settle" && amountMicros > amount) return "invalid_argument";
      hold.charged = action === "settle" ? amountMicros : 0;
      books.settle(hold);
      return `${action === "settle" ? "settled" : "released"}: 0 ${hold.charged}`;
    },
    act: async () => described(await earmark.admin.post(`/v1/billing/reservations/${id}/${action}`, body)),
  };
});
