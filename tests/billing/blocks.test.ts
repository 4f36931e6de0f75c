import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { announced, FREE_INPUT, reserve } from "../support/billing.ts";
import { earmarkForFile } from "../support/vitest.ts";

const earmark = await earmarkForFile({
  config: {
    models: { small: FREE_INPUT },
    billing: { action_url: "https://shop.example/{action}?account={accountId}" },
    plans: { narrow: { models: ["claude"] }, wide: {}, postpaid: { credit_line: "1.00" } },
  },
});
const patch = (user, changes) => earmark.admin.ok("PATCH", user.accountPath, changes);

/** For each reason: an account and a request that meet it, and the remedy that its action names. */
const blocks = [
  {
    reason: "account_suspended",
    action: "contact_support",
    cause: { suspended: true },
    remedy: (user) => patch(user, { suspended: false }),
  },
  {
    reason: "plan_upgrade_required",
    action: "upgrade_plan",
    cause: { plan: "narrow" },
    remedy: (user) => patch(user, { plan: "wide" }),
  },
  { reason: "turn_limit_reached", action: "raise_turn_limit", maxChargeMicros: 31, available: 31, remedy: () => {} },
  {
    reason: "spending_limit_reached",
    action: "raise_spending_limit",
    cause: { spendingLimitMicros: 20 },
    available: 20,
    remedy: (user) => patch(user, { spendingLimitMicros: null }),
  },
  {
    reason: "payment_failed",
    action: "update_payment_method",
    credits: 5,
    cause: { plan: "postpaid", hasPaymentMethod: true, paymentFailed: true },
    remedy: (user) => patch(user, { paymentFailed: false }),
  },
  {
    reason: "payment_method_missing",
    action: "add_payment_method",
    credits: 5,
    cause: { plan: "postpaid" },
    remedy: (user) => patch(user, { hasPaymentMethod: true }),
  },
  { reason: "insufficient_credits", action: "top_up_credits", credits: 31, remedy: (user) => user.credit(1) },
];

describe.each(blocks)("$reason", ({ reason, action, credits = 5000, cause = {}, available = credits, ...block }) => {
  const blockedUser = async () => {
    const user = await earmark.account({ credits });
    await patch(user, cause);
    return user;
  };

  test(`is a 402 that asks for ${action}, after which the same key runs`, async () => {
    const user = await blockedUser();
    const request = { idempotencyKey: "key", message: earmark.provider.script().message };
    const turnId = randomUUID();
    const { status, body } = await user.run({ ...request, turnId, maxChargeMicros: block.maxChargeMicros });
    expect(status).toBe(402);
    expect(body).toEqual({
      reason,
      requiredAction: action,
      message: expect.stringMatching(/\w+ \w+/),
      turnId,
      phase: "authorizing",
      billingAuthorized: false,
      requiredMicros: "32",
      availableMicros: `${available}`,
      actionUrl: `https://shop.example/${action}?account=${user.accountId}`,
    });
    expect(await user.turn(turnId)).toMatchObject({ state: "denied", heldMicros: "0", billingBlock: body });
    expect(await announced(earmark, user, "billing.blocked")).toMatchObject([{ turnId, reason }]);
    expect(earmark.provider.requests.filter(({ message }) => message === request.message)).toEqual([]);

    await block.remedy(user);
    expect((await user.run(request)).last).toMatchObject({ state: "completed", chargedMicros: "10" });
  });

  test("is the same envelope over gRPC", async () => {
    const grpc = earmark.grpc((await blockedUser()).key);
    const request = { message: "Hello", maxChargeMicros: block.maxChargeMicros ?? null };
    expect(await grpc.failure("TurnService/SubmitTurn", request)).toMatchObject({
      status: "FailedPrecondition",
      detail: {
        reason: `BLOCK_REASON_${reason.toUpperCase()}`,
        requiredAction: `REQUIRED_ACTION_${action.toUpperCase()}`,
        actionUrl: expect.stringContaining(`/${action}?`),
      },
    });
  });
});

test("credits_held asks to retry later, which works once the other hold has ended", async () => {
  const user = await earmark.account({ credits: 2000 });
  const { reservationId } = (await reserve(earmark, user, 1990)).body;
  expect((await user.run("Hello")).body).toMatchObject({
    reason: "credits_held",
    requiredAction: "retry_later",
    availableMicros: "10",
    actionUrl: `https://shop.example/retry_later?account=${user.accountId}`,
  });
  await earmark.admin.ok("POST", `/v1/billing/reservations/${reservationId}/release`, {});
  expect((await user.run("Hello")).last.state).toBe("completed");
});

test("when several reasons apply, the first is reported", async () => {
  const user = await earmark.account({ credits: 0, plan: "narrow" });
  await patch(user, { suspended: true, spendingLimitMicros: 0, paymentFailed: true });
  const reasons = [];
  const steps = [
    [{}, 1],
    [{ suspended: false }, 1],
    [{ plan: "postpaid" }, 1],
    [{}],
    [{ spendingLimitMicros: null }],
    [{ paymentFailed: false }],
    [{ plan: "wide" }],
  ];
  for (const [changes, maxChargeMicros] of steps) {
    await patch(user, changes);
    reasons.push((await user.run({ message: "Hello", maxChargeMicros })).body.reason);
  }
  expect(reasons).toEqual(blocks.map(({ reason }) => reason));
});

test("an unpaid invoice blocks nothing that bought credit covers", async () => {
  const user = await earmark.account({ plan: "postpaid" });
  await patch(user, { hasPaymentMethod: true, paymentFailed: true });
  expect((await user.run("Hello")).last.state).toBe("completed");
});

test("by default the actionUrl is the web app's billing page", async () => {
  const replica = await earmark.addServer({ config: { billing: undefined } });
  const { body } = await (await earmark.account({ credits: 0 })).at(replica).run("Hello");
  expect(body.actionUrl).toBe(`${replica.url}/billing?action=top_up_credits`);
  expect((await fetch(body.actionUrl)).headers.get("content-type")).toMatch(/^text\/html/);
});
