import type { Balance, ListLedgerResponse } from "@earmark/client";
import { ReceiptText } from "lucide-react";
import type { ReactNode } from "react";
import { useMoney } from "../auth/viewer";
import { formatTime, sentence } from "../ui/format";
import { Section, Stats } from "../ui/layout";
import type { ListQuery, Query } from "../ui/queries";
import { Empty, Loaded } from "../ui/states";
import { PagedTable } from "../ui/Table";

export function BalanceStats({ query }: { query: Query<Balance> }): ReactNode {
  const money = useMoney();
  const note = (micros: string | undefined, text: string): string | undefined =>
    micros && micros !== "0" ? text.replace("%", () => money.short(micros)) : undefined;
  return (
    <Loaded query={query}>
      {(balance) => (
        <Stats
          of={[
            [
              "Available",
              money.short(balance.availableMicros),
              note(balance.creditLineMicros, "With a credit line of %"),
            ],
            ["Balance", money.short(balance.balanceMicros), note(balance.allowanceMicros, "Includes % allowance")],
            ["Reserved", money.short(balance.heldMicros), "For work under way"],
            [
              "Spent this month",
              money.short(balance.spentMicros),
              balance.spendingLimitMicros && `Limit ${money.short(balance.spendingLimitMicros)}`,
            ],
          ]}
        />
      )}
    </Loaded>
  );
}

export function Ledger({ query }: { query: ListQuery<ListLedgerResponse> }): ReactNode {
  const money = useMoney();
  return (
    <Section title="Ledger" lead="Every change to the balance.">
      <PagedTable
        query={query}
        rows={(page) => page.entries}
        empty={<Empty icon={ReceiptText} title="No money has moved yet" />}
        columns={[
          { title: "When", cell: (entry) => formatTime(entry.at) },
          { title: "Kind", cell: (entry) => sentence(entry.kind) },
          { title: "Reference", kind: "detail", cell: (entry) => <code>{entry.reference}</code> },
          {
            title: "Amount",
            kind: "number",
            cell: ({ amountMicros }) =>
              amountMicros.startsWith("-") ? (
                money.exact(amountMicros)
              ) : (
                <span className="gain">+{money.exact(amountMicros)}</span>
              ),
          },
        ]}
      />
    </Section>
  );
}
