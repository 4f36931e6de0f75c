import type { Account } from "@earmark/client";
import { type ReactNode, useState } from "react";
import { v7 as uuid } from "uuid";
import { earmark } from "../earmark";
import { FormDialog } from "../ui/dialogs";
import { AmountField, Checkbox, Field, type Fields } from "../ui/forms";
import { toAmount, toMicros } from "../ui/money";

export function AddCredit({ account: { accountId, name } }: { account: Account }): ReactNode {
  // One key until the credit is known to have landed, so that trying again cannot add it twice.
  const [idempotencyKey, setKey] = useState(() => uuid());
  const add = async ({ text }: Fields): Promise<void> => {
    await earmark.admin.addCredits({ accountId, idempotencyKey, amountMicros: toMicros(text("amount")) });
    setKey(uuid());
  };
  return (
    <FormDialog title={`Add credit to ${name}`} opener="Add credit" openerClass="primary" submit="Add" action={add}>
      <AmountField label="Amount" name="amount" required />
    </FormDialog>
  );
}

function settingsOf({ text }: Fields): Record<string, unknown> {
  return {
    plan: text("plan") || null,
    spendingLimitMicros: text("limit") ? toMicros(text("limit")) : null,
    pricePercent: text("percent") ? Number(text("percent")) : null,
    hasPaymentMethod: text("hasPaymentMethod") === "on",
    paymentFailed: text("paymentFailed") === "on",
    suspended: text("suspended") === "on",
  };
}

export function AccountSettings({ account }: { account: Account }): ReactNode {
  const { accountId, spendingLimitMicros } = account;
  const save = (fields: Fields): Promise<Account> => {
    // Stripe may be changing the other fields.
    const changed = Object.entries(settingsOf(fields)).filter(
      ([key, value]) => value !== (account[key as keyof Account] ?? null),
    );
    return earmark.admin.updateAccount({ accountId, ...Object.fromEntries(changed) });
  };
  return (
    <FormDialog title="Account settings" opener="Settings" submit="Save" action={save}>
      <Field label="Plan" name="plan" placeholder="None" defaultValue={account.plan} />
      <AmountField
        label="Monthly spending limit"
        name="limit"
        placeholder="None"
        defaultValue={spendingLimitMicros && toAmount(spendingLimitMicros)}
      />
      <Field
        label="Percent of list prices"
        name="percent"
        type="number"
        min="0"
        placeholder="As in the plan"
        defaultValue={account.pricePercent}
      />
      <fieldset>
        <Checkbox label="Has a payment method" name="hasPaymentMethod" defaultChecked={account.hasPaymentMethod} />
        <Checkbox label="Payment failed" name="paymentFailed" defaultChecked={account.paymentFailed} />
        <Checkbox label="Suspended" name="suspended" defaultChecked={account.suspended} />
      </fieldset>
    </FormDialog>
  );
}
