import { FlaskConical } from "lucide-react";
import type { ReactNode } from "react";
import { useViewer } from "../auth/viewer";
import { earmark } from "../earmark";
import { FormDialog } from "../ui/dialogs";
import { useBalance } from "./queries";

/** Blocks the signed-in account for real, in a way that the billing dialog can undo exactly. */
export function TryBlock({ onArmed }: { onArmed: () => void }): ReactNode {
  const user = useViewer().user;
  const balance = useBalance().data;
  if (!user || !balance) return null;
  // A limit that is already set would be lost.
  const byLimit = balance.spendingLimitMicros === undefined;
  const arm = async (): Promise<void> => {
    await earmark.admin.updateAccount({
      accountId: user.accountId,
      ...(byLimit ? { spendingLimitMicros: 0 } : { suspended: true }),
    });
    onArmed();
  };
  const opener = (
    <>
      <FlaskConical /> Try a billing block
    </>
  );
  return (
    <FormDialog
      title="Try a billing block"
      opener={opener}
      openerClass="try-block"
      submit="Block and send a message"
      action={arm}
    >
      <p>
        This {byLimit ? "sets a spending limit of zero on" : "suspends"} “{user.accountName}” and sends a message, so
        you see what a customer would. The account stays blocked until you lift the block, which takes one click.
      </p>
    </FormDialog>
  );
}
