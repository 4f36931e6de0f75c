import type { PaymentPage } from "@earmark/client";
import type { ReactNode } from "react";
import { useMoney } from "../auth/viewer";
import { earmark } from "../earmark";
import { ActionButton } from "../ui/actions";
import { sentence } from "../ui/format";
import { AmountField, Form } from "../ui/forms";
import { toMicros } from "../ui/money";
import { useBalance, useCanPay, usePlans } from "./queries";

/** Pays in a new tab, so that a waiting message and its files stay here. The tab opens at once, or it would be blocked. */
export async function openPayment(page: Promise<PaymentPage>): Promise<void> {
  const tab = window.open();
  try {
    if (tab) tab.opener = null;
    (tab ?? window).location.assign((await page).url);
  } catch (error) {
    tab?.close();
    throw error;
  }
}

export function TopUp(): ReactNode {
  return (
    <Form
      submit="Continue to payment"
      action={(fields) => openPayment(earmark.createCheckout({ amountMicros: toMicros(fields.text("amount")) }))}
    >
      <AmountField label="Amount" name="amount" defaultValue="20" required />
    </Form>
  );
}

export function Plans(): ReactNode {
  const money = useMoney();
  const current = useBalance().data?.plan;
  const canPay = useCanPay();
  const plans = usePlans().data?.plans.filter(({ name, forSale }) => forSale || name === current);
  return (
    <ul className="plans">
      {plans?.map(({ name, includedMicros, creditLineMicros, pricePercent, tools, models }) => (
        <li key={name} className="card">
          <h3>
            {sentence(name)} {name === current && <span className="badge good">Your plan</span>}
          </h3>
          <p>{money.short(includedMicros)} of usage each month</p>
          {creditLineMicros !== "0" && <p>{money.short(creditLineMicros)} credit line</p>}
          {pricePercent !== 100 && <p>{pricePercent}% of list prices</p>}
          <p>Models: {models ? models.join(", ") || "none" : "all"}</p>
          <p>Tools: {tools ? tools.join(", ") || "none" : "all"}</p>
          {canPay && name !== current && (
            <ActionButton className="primary" action={() => openPayment(earmark.createCheckout({ plan: name }))}>
              Choose {sentence(name)}
            </ActionButton>
          )}
        </li>
      ))}
    </ul>
  );
}
