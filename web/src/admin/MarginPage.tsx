import type { MarginRow } from "@earmark/client";
import { Download, TrendingUp } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { useMoney } from "../auth/viewer";
import { earmark } from "../earmark";
import { DailyChart } from "../ui/DailyChart";
import { sentence } from "../ui/format";
import { Page, Section, Stats } from "../ui/layout";
import { type Month, useMonth } from "../ui/month";
import { useQuery } from "../ui/queries";
import { Empty, Loaded } from "../ui/states";
import { Table } from "../ui/Table";

const SERIES = [
  { name: "Revenue", micros: (row: MarginRow) => row.revenueMicros },
  { name: "Cost", micros: (row: MarginRow) => row.costMicros },
  { name: "Margin", micros: (row: MarginRow) => row.marginMicros },
];

const GROUPS = {
  account: (row: MarginRow) => <Link href={`/admin/accounts/${row.accountId}`}>{row.accountName}</Link>,
  model: (row: MarginRow) => row.model || "Not a model",
  tool: (row: MarginRow) => row.tool || "Not a tool",
};

const LONGEST_TABLE = 100;

function marginShare({ marginMicros, revenueMicros }: MarginRow): string {
  return revenueMicros === "0"
    ? "–"
    : (Number(marginMicros) / Number(revenueMicros)).toLocaleString(undefined, { style: "percent" });
}

export function MarginPage(): ReactNode {
  const money = useMoney();
  const { range, days, picker } = useMonth();
  const daily = useQuery(["margin", range, "day"], () => earmark.admin.getMarginReport({ ...range, groupBy: "day" }));
  const actions = (
    <>
      {picker}
      <a className="button" href={`/v1/admin/usage?${new URLSearchParams({ ...range, format: "csv" })}`} download>
        <Download /> CSV
      </a>
    </>
  );
  return (
    <Page title="Margin" lead="What customers paid, against what providers bill you." actions={actions}>
      <Loaded query={daily}>
        {({ total, rows }) => (
          <>
            {total && (
              <Stats
                of={[
                  ["Revenue", money.short(total.revenueMicros)],
                  ["Provider cost", money.short(total.costMicros)],
                  [
                    "Margin",
                    money.short(total.marginMicros),
                    total.revenueMicros === "0" ? undefined : `${marginShare(total)} of revenue`,
                  ],
                  ["Absorbed", money.short(total.absorbedMicros), "Used past a hold"],
                ]}
              />
            )}
            <DailyChart title="By day" days={days} rows={rows} series={SERIES} />
          </>
        )}
      </Loaded>
      <Breakdown range={range} />
    </Page>
  );
}

function Breakdown({ range }: Pick<Month, "range">): ReactNode {
  const money = useMoney();
  const [groupBy, setGroupBy] = useState<keyof typeof GROUPS>("account");
  const report = useQuery(["margin", range, groupBy], () => earmark.admin.getMarginReport({ ...range, groupBy }));
  const choices = (
    <div className="segments">
      {(Object.keys(GROUPS) as (keyof typeof GROUPS)[]).map((group) => (
        <button key={group} type="button" aria-pressed={group === groupBy} onClick={() => setGroupBy(group)}>
          {sentence(group)}
        </button>
      ))}
    </div>
  );
  const cut = (report.data?.rows.length ?? 0) > LONGEST_TABLE;
  return (
    <Section
      title="Breakdown"
      lead={cut && `The ${LONGEST_TABLE} with the most revenue. The CSV has all.`}
      actions={choices}
    >
      <Loaded query={report}>
        {({ rows }) => (
          <Table
            rows={rows.toSorted((a, b) => Number(b.revenueMicros) - Number(a.revenueMicros)).slice(0, LONGEST_TABLE)}
            empty={<Empty icon={TrendingUp} title="Nothing was used in this month" />}
            columns={[
              { title: sentence(groupBy), cell: GROUPS[groupBy] },
              ...SERIES.map(({ name, micros }) => ({
                title: name,
                kind: "number" as const,
                cell: (row: MarginRow) => money.short(micros(row)),
              })),
              { title: "Margin %", kind: "number detail", cell: marginShare },
            ]}
          />
        )}
      </Loaded>
    </Section>
  );
}
