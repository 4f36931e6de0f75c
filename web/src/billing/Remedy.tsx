import type { RequiredAction } from "@earmark/client";
import { ExternalLink } from "lucide-react";
import type { ReactNode } from "react";
import { useScope, useViewer } from "../auth/viewer";
import { earmark } from "../earmark";
import { ActionButton } from "../ui/actions";
import { OperatorFix } from "./OperatorFix";
import { openPayment, Plans, TopUp } from "./payments";
import { useCanPay, usePlans } from "./queries";
import { ACTIONS } from "./wording";

interface RemedyProps {
  action: RequiredAction;
  actionUrl?: string;
  /** Called when the block was lifted on this page. */
  onLifted?: () => void;
}

export function Remedy({ action, actionUrl, onLifted }: RemedyProps): ReactNode {
  return (
    <>
      <CustomerRemedy action={action} actionUrl={actionUrl} />
      {useViewer().operator && <OperatorFix action={action} onLifted={onLifted} />}
    </>
  );
}

/** The operator's own page, as opposed to the default, which leads back to this component. */
function isOperatorsPage(url: string): boolean {
  return /^(https?:\/\/|mailto:)/i.test(url) && !url.startsWith(`${location.origin}/billing?`);
}

function CustomerRemedy({ action, actionUrl }: RemedyProps): ReactNode {
  const [title, advice] = ACTIONS[action];
  const canPay = useCanPay();
  const plans = usePlans();
  const loading = useScope("billing") && !plans.data && !plans.error;
  const sellsPlans = plans.data?.plans.some((plan) => plan.forSale);
  if (actionUrl && isOperatorsPage(actionUrl)) {
    return (
      <a className="button primary" href={actionUrl} target="_blank" rel="noopener noreferrer">
        {title} <ExternalLink />
      </a>
    );
  }
  if (canPay && action === "top_up_credits") return <TopUp />;
  if (canPay && action === "upgrade_plan" && sellsPlans) return <Plans />;
  if (canPay && (action === "add_payment_method" || action === "update_payment_method")) {
    const page = action === "add_payment_method" ? earmark.createCheckout : earmark.createPortal;
    return (
      <ActionButton className="primary" action={() => openPayment(page())}>
        {title}
      </ActionButton>
    );
  }
  return !loading && <p>{advice}</p>;
}
