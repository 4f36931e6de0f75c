import type { RequiredAction } from "@earmark/client";
import type { ReactNode } from "react";
import { useMoney, useViewer } from "../auth/viewer";
import { earmark } from "../earmark";
import { ActionButton } from "../ui/actions";

const GRANT_MICROS = 5_000_000;

/** For someone who holds the admin key too: what the operator would do about a block. */
export function OperatorFix({ action, onLifted }: { action: RequiredAction; onLifted?: () => void }): ReactNode {
  const accountId = useViewer().user?.accountId;
  const { addCredits, updateAccount } = earmark.admin;
  const fixes: Partial<Record<RequiredAction, [string, () => Promise<unknown>]>> = {
    top_up_credits: [
      `Grant ${useMoney().short(GRANT_MICROS)}`,
      () => addCredits({ accountId, amountMicros: GRANT_MICROS }),
    ],
    raise_spending_limit: ["Remove the limit", () => updateAccount({ accountId, spendingLimitMicros: null })],
    contact_support: ["Lift the suspension", () => updateAccount({ accountId, suspended: false })],
  };
  const [label, fix] = fixes[action] ?? [];
  if (action === "retry_later" || action === "raise_turn_limit") return null;
  return (
    <div className="operator-fix">
      <span>You are also the operator.</span>
      {fix ? (
        <ActionButton action={() => fix().then(onLifted)}>{label}</ActionButton>
      ) : (
        <a className="button" href={`/admin/accounts/${accountId}`} target="_blank" rel="noopener">
          Open the account
        </a>
      )}
    </div>
  );
}
