import type { ReactNode } from "react";
import { useMoney } from "../auth/viewer";
import { formatDay } from "./format";
import { sum } from "./money";

interface DailyChartProps<Row> {
  title: string;
  days: string[];
  rows: Row[];
  /** A bar for each, summed over the day's rows. */
  series: { name: string; micros: (row: Row) => string }[];
}

/** The least of 1, 2, 5, 10, 20... that is at least `value`. */
function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return ([1, 2, 5].find((step) => step * power >= value) ?? 10) * power;
}

export function DailyChart<Row extends { day: string }>({
  title,
  days,
  rows,
  series,
}: DailyChartProps<Row>): ReactNode {
  const money = useMoney();
  const byDay = Map.groupBy(rows, (row) => row.day);
  const columns = days.map((day) => ({
    day,
    bars: series.map(({ name, micros }) => ({ name, value: Number(sum((byDay.get(day) ?? []).map(micros))) })),
  }));
  const values = columns.flatMap(({ bars }) => bars.map(({ value }) => value));
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const step = roundUp((most - least || 1e6) / 4);
  const [floor, ceiling] = [Math.floor(least / step), Math.ceil(most / step) || (least < 0 ? 0 : 4)];
  const ticks = Array.from({ length: ceiling - floor + 1 }, (_, index) => (floor + index) * step);
  const share = (micros: number): string => `${(100 * micros) / (step * (ceiling - floor))}%`;

  return (
    <figure className="card chart" aria-label={title}>
      <figcaption>
        <strong>{title}</strong>
        {series.length > 1 && series.map(({ name }) => <span key={name}>{name}</span>)}
      </figcaption>
      <div className="plot">
        <div className="axis" aria-hidden>
          {ticks.map((tick) => (
            <span key={tick}>{money.exact(tick)}</span>
          ))}
        </div>
        <div className="days" style={{ backgroundSize: `100% ${share(step)}` }}>
          {columns.map(({ day, bars }) => {
            const label = [formatDay(day), ...bars.map(({ name, value }) => `${name} ${money.exact(value)}`)].join(
              "\n",
            );
            return (
              <div key={day} role="img" aria-label={label} title={label} data-day={formatDay(day)}>
                {bars.map(({ name, value }) => (
                  <span
                    key={name}
                    className={value < 0 ? "below" : undefined}
                    style={{ height: share(Math.abs(value)), bottom: share(Math.min(value, 0) - floor * step) }}
                  />
                ))}
              </div>
            );
          })}
        </div>
      </div>
    </figure>
  );
}
