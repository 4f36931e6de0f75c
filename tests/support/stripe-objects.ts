import type { Json } from "./stream.ts";

export type Form = Record<string, string>;

export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
  ) {
    super(code);
  }
}

/** Small, so that every list is read in pages. */
const PAGE_SIZE = 2;

/** The objects of a Stripe account, and the calls on them that Earmark makes. Tests change them directly. */
export class StripeObjects {
  private readonly all: Json[] = [];

  /** `kind` is the prefix of its id. */
  add(kind: string, fields: object = {}): Json {
    this.all.unshift({ id: `${kind}_${this.all.length}`, metadata: {}, ...fields });
    return this.all[0];
  }

  /** Newest first. */
  find(kind: string, fields: object = {}): Json[] {
    const matches = (object: Json): boolean => Object.entries(fields).every(([key, value]) => object[key] === value);
    return this.all.filter((object) => object.id.startsWith(`${kind}_`) && matches(object));
  }

  get(id: string): Json {
    const object = this.all.find((object) => object.id === id);
    if (!object) throw new Refusal(404, "resource_missing");
    return object;
  }

  /** What a customer does on a Checkout page. */
  complete(session: Json, tax = 0): Json {
    session.status = "complete";
    if (session.mode !== "payment") {
      this.add("pm", { customer: session.customer });
      return session;
    }
    const paid = { payment_status: "paid", payment_intent: this.add("pi").id };
    return Object.assign(session, paid, { amount_total: session.amount_subtotal + tax });
  }

  /** Collects an invoice, and gives its payment intent. */
  pay(invoice: Json): string {
    Object.assign(invoice, { status: "paid", amount_paid: invoice.subtotal });
    return this.add("inpay", { invoice: invoice.id, intent: this.add("pi").id }).intent;
  }

  call(route: string, { limit: _, starting_after: after, ...form }: Form): Json {
    const id = route.match(/\/([a-z]+_\d+)/)?.[1];
    const object = id && this.get(id);
    const list = (items: Json[]): Json => {
      const rest = items.slice(items.findIndex((item) => item.id === after) + 1);
      return { object: "list", data: rest.slice(0, PAGE_SIZE), has_more: rest.length > PAGE_SIZE };
    };
    switch (id ? route.replace(id, "ID") : route) {
      case "GET /v1/customers/ID":
        return object.deleted ? { id, deleted: true } : object;
      case "GET /v1/invoices/ID":
        return object;
      case "GET /v1/customers/ID/payment_methods":
        return list(this.find("pm", { customer: id }));
      case "GET /v1/subscriptions":
        return list(this.find("sub", form).filter(({ status }) => status !== "canceled"));
      case "GET /v1/checkout/sessions":
        return list(this.find("cs", form));
      case "GET /v1/refunds":
        return list(this.find("re", form));
      case "GET /v1/disputes":
        return list(this.find("du", form));
      case "GET /v1/invoice_payments":
        return list(this.find("inpay", { intent: form["payment[payment_intent]"] }));
      case "POST /v1/customers":
        return this.add("cus", { form, invoice_settings: { default_payment_method: null } });
      case "POST /v1/customers/ID":
        object.invoice_settings.default_payment_method = form["invoice_settings[default_payment_method]"];
        return object;
      case "POST /v1/checkout/sessions":
        return this.openCheckout(form);
      case "POST /v1/checkout/sessions/ID/expire":
        return Object.assign(expectStatus(object, "open"), { status: "expired" });
      case "POST /v1/billing_portal/sessions":
        return this.add("bps", { ...form, url: `https://portal.invalid/${form.customer}` });
      case "POST /v1/invoices":
        return this.add("in", { ...form, status: "draft", subtotal: 0, amount_paid: 0 });
      case "POST /v1/invoiceitems":
        expectStatus(this.get(form.invoice), "draft").subtotal += Number(form.amount);
        return this.add("ii", form);
      case "POST /v1/invoices/ID/finalize":
        return Object.assign(expectStatus(object, "draft"), form, { status: "open" });
      case "POST /v1/invoices/ID/pay":
        if (this.get(form.payment_method).declines) throw new Refusal(402, "card_declined");
        this.pay(expectStatus(object, "open"));
        return object;
      default:
        throw new Error(`Stripe's script has no ${route}`);
    }
  }

  private openCheckout(form: Form): Json {
    const amount = form.mode === "payment" ? Number(form["line_items[0][price_data][unit_amount]"]) : null;
    if (amount !== null && amount < 50) throw new Refusal(400, "amount_too_small");
    const session = this.add("cs", {
      form,
      mode: form.mode,
      customer: this.get(form.customer).id,
      status: "open",
      payment_status: form.mode === "setup" ? "no_payment_required" : "unpaid",
      currency: form["line_items[0][price_data][currency]"] ?? form.currency ?? null,
      amount_subtotal: amount,
      amount_total: amount,
    });
    for (const [key, value] of Object.entries(form)) {
      if (key.startsWith("metadata[")) session.metadata[key.slice("metadata[".length, -1)] = value;
    }
    return Object.assign(session, { url: `https://checkout.invalid/${session.id}` });
  }
}

function expectStatus(object: Json, status: string): Json {
  if (object.status !== status) throw new Refusal(400, `not_${status}`);
  return object;
}
