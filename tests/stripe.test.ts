import { describe, expect, onTestFinished, test } from "vitest";
import { reserve, spend } from "./support/billing.ts";
import { deliver, eventBody, ScriptedStripe, STRIPE_ENV, sign } from "./support/stripe.ts";
import { Refusal } from "./support/stripe-objects.ts";
import { earmarkForFile, earmarkForTest, finished, Gate, refusal, times, until } from "./support/vitest.ts";

const DOLLAR = 1_000_000;
const stripe = await ScriptedStripe.start();
const { objects } = stripe;
const plans = {
  free: { included: "0" },
  pro: { included: "20.00", stripe_price: "price_pro" },
  team: { included: "50.00", credit_line: "10.00", stripe_price: "price_team" },
  postpaid: { credit_line: "100.00" },
};
const earmark = await earmarkForFile({ env: STRIPE_ENV, config: { stripe: stripe.config, plans } });
earmark.defer(() => stripe.close());

const customer = (plan = "free") => earmark.account({ credits: 0, plan });
const account = (user) => earmark.admin.ok("GET", user.accountPath);
const balance = async (user) => (await user.balance()).balance;
const send = (type, object, previous?) => deliver(earmark.client(), eventBody(type, object, previous));
const notify = async (type, object, previous?) => expect((await send(type, object, previous)).status).toBe(200);
const intercept = (pattern, interceptor) => {
  const end = stripe.intercept(pattern, interceptor);
  onTestFinished(end);
  return end;
};

async function checkout(user, request = {}) {
  const { url } = await user.ok("POST", "/v1/billing/checkout", request);
  return objects.get(url.split("/").pop());
}

async function paidCheckout(user, dollars = 10, tax = 0) {
  return objects.complete(await checkout(user, { amountMicros: dollars * DOLLAR }), tax);
}

async function topUp(user, dollars = 10, tax = 0) {
  const session = await paidCheckout(user, dollars, tax);
  await notify("checkout.session.completed", session);
  return session;
}

async function saveCard(user) {
  const session = objects.complete(await checkout(user));
  await notify("checkout.session.completed", session);
  return objects.get(session.customer);
}

function refund(payment_intent, amount) {
  return objects.add("re", { payment_intent, amount, currency: "usd", status: "succeeded" });
}

function dispute(payment_intent, amount, status) {
  return objects.add("du", { payment_intent, amount, status, currency: "usd", balance_transactions: [] });
}

/** Holds back the reply to the next such request, after Stripe has acted on it. */
function delayNextReply(pattern) {
  const gate = new Gate();
  const end = intercept(pattern, async (act) => {
    end();
    const reply = act();
    await gate.pass();
    return reply;
  });
  return gate;
}

describe("pages", () => {
  test("requests at once share one customer, and come back to the billing page", async () => {
    const user = await customer();
    const sessions = await times(8, () => checkout(user, { amountMicros: 12_340_000 }));
    const made = objects.find("cus").filter(({ form }) => form?.["metadata[earmark_account]"] === user.accountId);
    expect(made).toHaveLength(1);
    const expected = { customer: made[0].id, amount_total: 1234, currency: "usd" };
    for (const session of sessions) expect(session).toMatchObject(expected);
    expect(sessions[0].form.success_url).toBe(`${earmark.url}/billing`);
    expect((await user.ok("POST", "/v1/billing/portal", {})).url).toBe(`https://portal.invalid/${made[0].id}`);
  });

  test.each([
    [{ amountMicros: 1_234_567 }, /multiple of 10000/],
    [{ amountMicros: -DOLLAR }, /amountMicros/],
    [{ amountMicros: 10_000 }, /amount_too_small/],
    [{ plan: "postpaid" }, /for sale/],
    [{ plan: "pro", amountMicros: DOLLAR }, /not both/],
  ])("%j is refused", async (request, cause) => {
    const reply = await (await customer()).post("/v1/billing/checkout", request);
    expect(reply).toMatchObject(refusal(400, "invalid_argument", cause));
  });

  test("they need the permission billing", async () => {
    const user = await (await customer()).colleague({ permissions: [] });
    for (const page of ["checkout", "portal"]) expect((await user.post(`/v1/billing/${page}`)).status).toBe(403);
  });

  test("Stripe's failures are told in our own words", async () => {
    const user = await customer();
    for (const [status, ours] of [
      [500, 503],
      [401, 502],
    ]) {
      intercept("POST /v1/customers", () => Promise.reject(new Refusal(status, "trouble")));
      const reply = await user.post("/v1/billing/portal");
      expect(reply.status).toBe(ours);
      expect(reply.bytes + earmark.server.logs).not.toContain(STRIPE_ENV.STRIPE_KEY);
    }
  });

  test.each([
    ["jpy", 500 * DOLLAR, 500, DOLLAR / 2],
    ["kwd", 5_120_000, 5120, 5_124_000],
  ])("%s has its own decimals", async (currency, amountMicros, amount, inexact) => {
    const abroad = await earmarkForTest({ env: STRIPE_ENV, config: { currency, stripe: stripe.config } });
    const user = await abroad.account({ credits: 0 });
    expect((await user.post("/v1/billing/checkout", { amountMicros: inexact })).status).toBe(400);
    const session = objects.complete(await checkout(user, { amountMicros }));
    expect(session).toMatchObject({ currency, amount_total: amount });
    await deliver(abroad.client(), eventBody("checkout.session.completed", session));
    expect(await balance(user)).toBe(amountMicros);
    // The other deployment on this Stripe account has no such customer.
    await notify("checkout.session.completed", session);
  });

  test("without [stripe] they say so, and turns run", async () => {
    const user = await (await earmarkForTest()).account();
    expect(await user.post("/v1/billing/checkout")).toMatchObject(refusal(409, "not_configured"));
    expect(await deliver(user, eventBody("invoice.paid", {}))).toMatchObject(refusal(409, "not_configured"));
    expect((await user.run("hi")).last).toMatchObject(finished(20));
  });
});

describe("top-ups", () => {
  test("one Checkout under several event ids at once, and again as an invoice, is one credit without tax", async () => {
    const user = await customer();
    const session = await paidCheckout(user, 10, 190);
    const types = ["checkout.session.completed", "checkout.session.async_payment_succeeded"];
    await times(8, (index) => notify(types[index % 2], session));
    await notify("invoice.paid", objects.add("in", { customer: session.customer, status: "paid", amount_paid: 1190 }));
    const entries = await user.list("/v1/billing/ledger", "entries");
    expect(entries).toMatchObject([{ kind: "payment", amountMicros: String(10 * DOLLAR), reference: session.id }]);
  });

  test("a delayed payment is credited when it succeeds", async () => {
    const user = await customer();
    const session = await paidCheckout(user);
    await notify("checkout.session.completed", { ...session, payment_status: "unpaid" });
    expect((await user.run("hi")).status).toBe(402);
    await notify("checkout.session.async_payment_succeeded", session);
    expect((await user.run("hi")).last).toMatchObject(finished(20));
  });

  test("a forged or stale webhook changes nothing, and any one signature may match", async () => {
    const user = await customer();
    const body = eventBody("checkout.session.completed", { ...(await paidCheckout(user)), note: "你好" });
    const now = Math.floor(Date.now() / 1000);
    const forged = sign(body, { secret: "whsec_other", timestamp: now });
    const stale = sign(body, { timestamp: now - 301 });
    for (const signature of ["", "t=,v1=", forged, stale, sign(`${body} `), sign(body).replace("v1=", "v0=")]) {
      expect(await deliver(earmark.client(), body, signature)).toMatchObject(refusal(400, "invalid_argument", /Sign/));
    }
    expect((await deliver(earmark.client(), "not JSON")).status).toBe(400);
    expect(await balance(user)).toBe(0);
    const both = `${forged},${sign(body, { timestamp: now }).split(",")[1]}`;
    expect((await deliver(earmark.client(), body, both)).status).toBe(200);
    expect(await balance(user)).toBe(10 * DOLLAR);
  });

  test("a wrong currency or amount is refused, and the operator's other sales are left alone", async () => {
    const user = await customer();
    const session = await paidCheckout(user);
    for (const [change, cause] of [
      [{ currency: "jpy" }, /currency/],
      [{ amount_subtotal: 1, amount_total: 1 }, /amount/],
      [{ amount_total: 500 }, /amount/],
    ]) {
      const reply = await send("checkout.session.completed", { ...session, ...change });
      expect(reply).toMatchObject(refusal(400, "invalid_argument", cause));
    }
    await notify("checkout.session.completed", { ...session, metadata: {}, client_reference_id: user.accountId });
    await notify("product.created", {});
    expect(await balance(user)).toBe(0);
  });

  test("a delivery that meets a database error is a 5xx, and the next one credits", async () => {
    const user = await customer();
    const body = eventBody("checkout.session.completed", await paidCheckout(user));
    await earmark.database.sql("CREATE TRIGGER broken BEFORE INSERT ON ledger EXECUTE FUNCTION refuse_change()");
    const first = await deliver(earmark.client(), body);
    await earmark.database.sql("DROP TRIGGER broken ON ledger");
    expect(first.status).toBeGreaterThanOrEqual(500);
    expect((await deliver(earmark.client(), body)).status).toBe(200);
    expect(await balance(user)).toBe(10 * DOLLAR);
  });
});

describe("refunds and disputes", () => {
  test("partial refunds take their share once, and one that fails gives it back", async () => {
    const user = await customer();
    const { payment_intent } = await topUp(user, 10, 200);
    const refunds = [120, 240, 360].map((amount) => refund(payment_intent, amount));
    await times(4, (index) => notify("charge.refunded", { payment_intent, amount_refunded: index ? 720 : 120 }));
    expect(await balance(user)).toBe(4 * DOLLAR);
    await notify("refund.failed", Object.assign(refunds[2], { status: "failed" }));
    await notify("refund.failed", Object.assign(refunds[0], { status: "failed" }));
    expect(await balance(user)).toBe(8 * DOLLAR);
  });

  test("a refund may overtake its payment", async () => {
    const user = await customer();
    const session = await paidCheckout(user);
    await notify("refund.created", refund(session.payment_intent, 1000));
    await notify("checkout.session.completed", session);
    expect(await balance(user)).toBe(0);
  });

  test("a dispute leaves a debt that blocks turns until it is won", async () => {
    const user = await customer();
    const { payment_intent } = await topUp(user);
    await spend(earmark, user, 4 * DOLLAR);
    const disputed = dispute(payment_intent, 1000, "warning_needs_response");
    await notify("charge.dispute.created", disputed);
    expect(await balance(user)).toBe(6 * DOLLAR);
    await notify("charge.dispute.funds_withdrawn", Object.assign(disputed, { status: "needs_response" }));
    expect(await balance(user)).toBe(-4 * DOLLAR);
    expect(await user.run("hi")).toMatchObject({ status: 402, body: { reason: "insufficient_credits" } });

    const gate = delayNextReply("GET /v1/disputes");
    const slow = notify("charge.dispute.updated", disputed);
    await gate.reached();
    await notify("charge.dispute.closed", Object.assign(disputed, { status: "won" }));
    gate.open();
    await slow;
    expect(await balance(user)).toBe(6 * DOLLAR);
  });

  test("a refund and a lost dispute together take no more than was credited", async () => {
    const user = await customer();
    const { payment_intent } = await topUp(user);
    refund(payment_intent, 600);
    await notify("charge.dispute.closed", dispute(payment_intent, 1000, "lost"));
    await notify("refund.created", refund("pi_of_another_sale", 100));
    expect(await balance(user)).toBe(0);
  });
});

describe("subscriptions", () => {
  async function subscribe(user, plan) {
    const { customer, form } = objects.complete(await checkout(user, { plan }));
    const items = { data: [{ price: { id: form["line_items[0][price]"] } }] };
    const metadata = { earmark_plan: form["subscription_data[metadata][earmark_plan]"] };
    return objects.add("sub", { customer, items, metadata, status: "active" });
  }
  const change = (subscription, fields) => notify("customer.subscription.updated", Object.assign(subscription, fields));
  const priced = (id) => ({ items: { data: [{ price: { id } }] } });

  test("updated (active) before created (incomplete) is active, with one allowance", async () => {
    const user = await customer();
    const subscription = await subscribe(user, "pro");
    await notify("customer.subscription.updated", subscription);
    await notify("customer.subscription.created", { ...subscription, status: "incomplete" });
    expect(await account(user)).toMatchObject({ plan: "pro", hasPaymentMethod: true });
    expect(await balance(user)).toBe(20 * DOLLAR);
  });

  test("the plan follows the subscription, and at its end is what it was before", async () => {
    const user = await customer();
    const subscription = await subscribe(user, "pro");
    for (const [fields, plan, paymentFailed] of [
      [{ status: "incomplete" }, "free", false],
      [{ status: "trialing" }, "pro", false],
      [priced("price_no_longer_sold"), "pro", false],
      [priced("price_team"), "team", false],
      [{ status: "past_due" }, "team", true],
      [{ status: "unpaid" }, "free", true],
      [{ status: "active" }, "team", false],
      [{ status: "canceled" }, "free", false],
    ]) {
      await change(subscription, fields);
      expect(await account(user), JSON.stringify(fields)).toMatchObject({ plan, paymentFailed });
    }
    expect(await balance(user)).toBe(0);
  });

  test("a plan that the operator sets stays", async () => {
    const user = await customer();
    const subscription = await subscribe(user, "pro");
    await change(subscription, {});
    await earmark.admin.ok("PATCH", user.accountPath, { plan: "postpaid" });
    for (const status of ["active", "canceled"]) {
      await change(subscription, { status });
      expect((await account(user)).plan).toBe("postpaid");
    }
  });

  test("a slow fetch holds up no turn, and does not undo a later one", async () => {
    const user = await earmark.account({ plan: "free" });
    const subscription = await subscribe(user, "pro");
    const gate = delayNextReply("GET /v1/subscriptions");
    const slow = change(subscription, {});
    await gate.reached();
    expect((await user.run("hi")).last).toMatchObject(finished(20));
    await change(subscription, { status: "canceled" });
    gate.open();
    await slow;
    expect((await account(user)).plan).toBe("free");
  });

  test("nobody is sold two", async () => {
    const user = await customer();
    const earlier = await checkout(user, { plan: "team" });
    await subscribe(user, "pro");
    expect(earlier.status).toBe("expired");
    expect((await user.ok("POST", "/v1/billing/checkout", { plan: "team" })).url).toMatch(/portal/);
  });

  test("a deleted customer loses its plan and is replaced", async () => {
    const user = await customer();
    const subscription = await subscribe(user, "pro");
    await change(subscription, {});
    await notify("customer.deleted", Object.assign(objects.get(subscription.customer), { deleted: true }));
    expect(await account(user)).toMatchObject({ plan: "free", hasPaymentMethod: false });
    expect((await checkout(user)).customer).not.toBe(subscription.customer);
  });
});

describe("the credit line", () => {
  const invoicesOf = (payer) => objects.find("in", { customer: payer.id });
  const sentTo = (payer) => until(() => invoicesOf(payer).find(({ status }) => status === "open"));
  const blockOf = async (user) => (await reserve(earmark, user, DOLLAR)).body.reason;

  async function inDebt(micros) {
    const user = await customer("postpaid");
    const payer = await saveCard(user);
    await spend(earmark, user, micros);
    return { user, payer };
  }

  async function startNextMonth() {
    const [{ start }] = await earmark.database.sql("SELECT (this_month() + interval '1 month') || 'Z' AS start");
    await earmark.database.setClock(new Date(start));
  }

  async function invoicingIsDone() {
    const sql = `SELECT FROM invoiced_months WHERE month = this_month()
      AND NOT EXISTS (SELECT FROM stripe_invoices WHERE state = 'due')`;
    await until(async () => (await earmark.database.sql(sql)).length);
  }

  test("it is open while there is a payment method", async () => {
    const user = await customer("postpaid");
    expect(await blockOf(user)).toBe("payment_method_missing");
    const payer = await saveCard(user);
    const [card] = objects.find("pm", { customer: payer.id });
    expect(payer.invoice_settings.default_payment_method).toBe(card.id);
    expect((await user.balance()).available).toBe(100 * DOLLAR);
    await notify("payment_method.detached", Object.assign(card, { customer: null }), { customer: payer.id });
    expect(await blockOf(user)).toBe("payment_method_missing");
  });

  test("two replicas send one invoice for last month's whole cents, which is credited once", async () => {
    const replica = await earmark.addServer();
    onTestFinished(() => replica.kill());
    const { user, payer } = await inDebt(12_345_678);
    const small = await inDebt(9_999);
    payer.invoice_settings.default_payment_method = null;
    expect(invoicesOf(payer)).toEqual([]);
    await startNextMonth();
    await spend(earmark, user, DOLLAR);
    await invoicingIsDone();
    expect(invoicesOf(payer)).toMatchObject([
      { status: "open", subtotal: 1234, currency: "usd", auto_advance: "true" },
    ]);
    expect(invoicesOf(small.payer)).toEqual([]);
    expect(payer.invoice_settings.default_payment_method).toMatch(/^pm_/);

    const [invoice] = invoicesOf(payer);
    const intent = objects.pay(invoice);
    await times(4, () => notify("invoice.paid", invoice));
    await notify("invoice.payment_failed", { ...invoice, status: "open" });
    expect(await balance(user)).toBe(-1_005_678);
    expect((await account(user)).paymentFailed).toBe(false);
    await notify("refund.created", refund(intent, 100));
    expect(await balance(user)).toBe(-2_005_678);
  });

  test("use in the new month is left for the next invoice, however late the chore runs", async () => {
    const { user, payer } = await inDebt(5 * DOLLAR);
    await earmark.database.sql("INSERT INTO invoiced_months VALUES (this_month() + interval '1 month')");
    await startNextMonth();
    await spend(earmark, user, 3 * DOLLAR);
    await earmark.database.sql("DELETE FROM invoiced_months");
    expect((await sentTo(payer)).subtotal).toBe(500);
    await startNextMonth();
    await invoicingIsDone();
    expect(invoicesOf(payer)).toMatchObject([{ subtotal: 300 }, { subtotal: 500 }]);
  });

  test("a failed payment closes the line, and a new card pays the invoice and opens it", async () => {
    const { user, payer } = await inDebt(5 * DOLLAR);
    await startNextMonth();
    const invoice = await sentTo(payer);
    await notify("invoice.payment_failed", invoice);
    expect(await blockOf(user)).toBe("payment_failed");

    const declined = objects.complete(await checkout(user));
    objects.find("pm")[0].declines = true;
    await notify("checkout.session.completed", declined);
    expect(await blockOf(user)).toBe("payment_failed");
    await saveCard(user);
    expect(invoice.status).toBe("paid");
    expect(await user.balance()).toMatchObject({ balance: 0, available: 100 * DOLLAR });
  });

  test("a voided invoice's debt goes on the next one, and a payment is found without its webhook", async () => {
    const { user, payer } = await inDebt(5 * DOLLAR);
    await startNextMonth();
    await notify("invoice.voided", Object.assign(await sentTo(payer), { status: "void" }));
    await invoicingIsDone();
    await startNextMonth();
    await invoicingIsDone();
    objects.pay(await sentTo(payer));
    await earmark.database.advanceClock(25 * 3600);
    await expect.poll(() => balance(user)).toBe(0);
  });

  test("an invoice whose amount was changed at Stripe is not credited", async () => {
    const { user, payer } = await inDebt(5 * DOLLAR);
    await startNextMonth();
    await invoicingIsDone();
    const invoice = Object.assign(await sentTo(payer), { subtotal: 1 });
    objects.pay(invoice);
    expect(await send("invoice.paid", invoice)).toMatchObject(refusal(400, "invalid_argument", /amount/));
    expect(await balance(user)).toBe(-5 * DOLLAR);
    invoice.subtotal = 500;
  });

  test("a prepaid account's disputed top-up is not charged to its card again", async () => {
    const user = await customer();
    const payer = await saveCard(user);
    const { payment_intent } = await topUp(user);
    await spend(earmark, user, 4 * DOLLAR);
    await notify("charge.dispute.closed", dispute(payment_intent, 1000, "lost"));
    await startNextMonth();
    await invoicingIsDone();
    expect(invoicesOf(payer)).toEqual([]);
  });

  test.each(["POST /v1/invoices$", "POST /v1/invoiceitems", "POST /v1/invoices/"])(
    "the replies to %s are lost until Stripe has forgotten its keys: one invoice is sent",
    async (route) => {
      const { payer } = await inDebt(5 * DOLLAR);
      let lost = 0;
      const end = intercept(route, (act) => {
        lost += 1;
        act();
      });
      await startNextMonth();
      await until(() => lost >= 3);
      end();
      stripe.idempotencyKeys.clear();
      await earmark.database.advanceClock(25 * 3600);
      await invoicingIsDone();
      expect(invoicesOf(payer).filter(({ subtotal }) => subtotal > 0)).toMatchObject([
        { status: "open", subtotal: 500 },
      ]);
    },
  );
});
