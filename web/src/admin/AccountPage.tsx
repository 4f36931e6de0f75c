import type { Account } from "@earmark/client";
import { MessagesSquare, Users } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useMoney } from "../auth/viewer";
import { BalanceStats, Ledger } from "../billing/funds";
import { earmark } from "../earmark";
import { formatTime, shortId } from "../ui/format";
import { Page, Section } from "../ui/layout";
import { useList, useQuery } from "../ui/queries";
import { Empty, Loaded, StateBadge } from "../ui/states";
import { PagedTable } from "../ui/Table";
import { AccountState } from "./AccountsPage";
import { AccountSettings, AddCredit } from "./accountForms";

const { admin } = earmark;

export function AccountPage({ params: { accountId } }: { params: { accountId: string } }): ReactNode {
  const account = useQuery(["account", accountId], () => admin.getAccount({ accountId }));
  return <Loaded query={account}>{(loaded) => <Details account={loaded} />}</Loaded>;
}

function Details({ account }: { account: Account }): ReactNode {
  const { accountId } = account;
  const money = useMoney();
  const list = { accountId, pageSize: 10 };
  const lead = (
    <>
      <AccountState account={account} /> {account.plan ?? "Prepaid"} · <code>{accountId}</code>
    </>
  );
  const actions = (
    <>
      <AccountSettings account={account} />
      <AddCredit account={account} />
    </>
  );
  return (
    <Page title={account.name} lead={lead} actions={actions}>
      <BalanceStats query={useQuery(["account-balance", accountId], () => admin.getBalance({ accountId }))} />
      <Section title="Turns">
        <PagedTable
          query={useList(["account-turns", accountId], (page) => admin.listTurns({ ...list, ...page }))}
          rows={(page) => page.turns}
          empty={<Empty icon={MessagesSquare} title="No turns yet" />}
          columns={[
            {
              title: "Turn",
              cell: ({ turnId }) => (
                <Link href={`/admin/accounts/${accountId}/turns/${turnId}`}>{shortId(turnId)}</Link>
              ),
            },
            { title: "State", cell: (turn) => <StateBadge state={turn.state} /> },
            { title: "Agent", kind: "detail", cell: (turn) => turn.agent },
            { title: "Started", kind: "detail", cell: (turn) => formatTime(turn.createdAt) },
            { title: "Charged", kind: "number", cell: (turn) => money.exact(turn.chargedMicros) },
          ]}
        />
      </Section>
      <Ledger query={useList(["account-ledger", accountId], (page) => admin.listLedger({ ...list, ...page }))} />
      <Section title="Users">
        <PagedTable
          query={useList(["account-users", accountId], (page) => admin.listUsers({ ...list, ...page }))}
          rows={(page) => page.users}
          empty={<Empty icon={Users} title="No users" />}
          columns={[
            { title: "Name", cell: (user) => user.name || shortId(user.userId) },
            { title: "Status", cell: (user) => <StateBadge state={user.disabled ? "disabled" : "active"} /> },
            {
              title: "Permissions",
              kind: "detail",
              cell: ({ permissions }) => (permissions.includes("*") ? "All" : permissions.join(", ") || "None"),
            },
            {
              title: "Monthly limit",
              kind: "number",
              cell: ({ spendingLimitMicros: limit }) => (limit ? money.exact(limit) : "None"),
            },
          ]}
        />
      </Section>
    </Page>
  );
}
