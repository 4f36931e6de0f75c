import type { Balance, BillingBlockEnvelope } from "@earmark/client";
import { type ReactNode, useRef } from "react";
import { useMoney, useScope } from "../auth/viewer";
import { conversationEndingIn } from "../chat/conversations";
import { currentBlock, earmark } from "../earmark";
import { Dialog } from "../ui/dialogs";
import { sum } from "../ui/money";
import { useQuery } from "../ui/queries";
import { useStore } from "../ui/store";
import { Remedy } from "./Remedy";
import { REASONS } from "./wording";

export function BlockDialog(): ReactNode {
  const block = useStore(currentBlock);
  return block && <OpenBlock key={block.turnId} block={block} />;
}

/** Whether the change from `before` to `now` is the remedy that the block asked for. */
function remedied({ requiredAction, requiredMicros }: BillingBlockEnvelope, before: Balance, now: Balance): boolean {
  const funds = ({ balanceMicros, creditLineMicros }: Balance): bigint => sum([balanceMicros, creditLineMicros]);
  if (requiredAction === "upgrade_plan") return now.plan !== before.plan;
  if (requiredAction === "raise_spending_limit") return now.spendingLimitMicros !== before.spendingLimitMicros;
  if (requiredAction === "retry_later") return BigInt(now.availableMicros) >= BigInt(requiredMicros);
  return funds(now) > funds(before);
}

function OpenBlock({ block }: { block: BillingBlockEnvelope }): ReactNode {
  const money = useMoney();
  const conversation = conversationEndingIn(block.turnId);
  const unsent = conversation?.last?.status !== "ended";
  const close = (): void => currentBlock.set(undefined);
  const resend = (): void => {
    if (currentBlock.value !== block) return;
    close();
    conversation?.retry();
  };

  const first = useRef<Balance>(undefined);
  const onSuccess = (now: Balance): void => {
    if (first.current && remedied(block, first.current, now)) resend();
    first.current ??= now;
  };
  const watching = useScope("billing");
  useQuery(watching ? ["balance", block.turnId] : null, () => earmark.getBalance(), {
    refreshInterval: 2000,
    refreshWhenHidden: true,
    onSuccess,
  });

  return (
    <Dialog title={REASONS[block.reason]} onClose={close}>
      <p className="sentence">{block.message}</p>
      {block.requiredMicros !== "0" && (
        <dl className="amounts">
          <dt>Needed to go on</dt>
          <dd>{money.exact(block.requiredMicros)}</dd>
          <dt>Available</dt>
          <dd>{money.exact(block.availableMicros)}</dd>
        </dl>
      )}
      <Remedy action={block.requiredAction} actionUrl={block.actionUrl} onLifted={resend} />
      {conversation && (
        <footer>
          <small>{unsent ? "Your message is kept, free of charge." : "You paid only for the work so far."}</small>
          <button type="button" onClick={resend}>
            {unsent ? "Send again" : "Continue"}
          </button>
        </footer>
      )}
    </Dialog>
  );
}
