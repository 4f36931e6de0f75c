import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { IconButton } from "./actions";

export interface Month {
  /** Its first and last UTC day, as the reports take them. */
  range: { from: string; to: string };
  days: string[];
  picker: ReactNode;
}

const monthName = new Intl.DateTimeFormat(undefined, { month: "long", year: "numeric", timeZone: "UTC" });

/** A UTC calendar month, this one at first. */
export function useMonth(): Month {
  const [offset, setOffset] = useState(0);
  const now = new Date();
  const date = (day: number, ahead = 0): Date =>
    new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + offset + ahead, day));
  const name = (day: number): string => date(day).toISOString().slice(0, 10);
  const length = date(0, 1).getUTCDate();
  const picker = (
    <div className="stepper">
      <IconButton label="Previous month" onClick={() => setOffset(offset - 1)}>
        <ChevronLeft />
      </IconButton>
      <span aria-live="polite">{monthName.format(date(1))}</span>
      <IconButton label="Next month" disabled={offset === 0} onClick={() => setOffset(offset + 1)}>
        <ChevronRight />
      </IconButton>
    </div>
  );
  return {
    range: { from: name(1), to: name(length) },
    days: Array.from({ length }, (_, index) => name(index + 1)),
    picker,
  };
}
