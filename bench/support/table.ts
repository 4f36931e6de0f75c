export type Row = Record<string, string | number | undefined>;

/** Whole numbers in full, and the others to three figures. */
export function format(value: Row[string]): string {
  if (typeof value === "string") return value;
  if (value === undefined || Number.isNaN(value)) return "-";
  return value.toLocaleString(
    "en",
    Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );
}

export function formatBytes(bytes: number): string {
  return bytes >= 1e6 ? `${format(bytes / 1e6)} MB` : `${format(bytes / 1e3)} KB`;
}

export function percent(part: number, whole: number): string {
  return `${Math.round((100 * part) / whole)}%`;
}

/** Prints Markdown. The rows' keys are the headings. */
export function table(caption: string, rows: Row[]): void {
  const headings = [...new Set(rows.flatMap(Object.keys))];
  const columns = headings.map((heading) => {
    const cells = [heading, ...rows.map((row) => format(row[heading]))];
    const width = Math.max(3, ...cells.map(({ length }) => length));
    const isText = rows.every((row) => /^\D|[a-z]/i.test(`${row[heading]}`));
    const [head, ...body] = cells.map((cell) => (isText ? cell.padEnd(width) : cell.padStart(width)));
    return [head, isText ? "-".repeat(width) : ":".padStart(width, "-"), ...body];
  });
  const lines = columns[0].map((_, line) => `| ${columns.map((column) => column[line]).join(" | ")} |`);
  console.log(`\n${caption}\n\n${lines.join("\n")}`);
}

/** A table that is filled one cell at a time. */
export class Grid<T> {
  private readonly rows = new Map<string, [string, T][]>();

  constructor(private readonly corner: string) {}

  set(row: string, column: string, value: T): void {
    this.rows.set(row, [...(this.rows.get(row) ?? []), [column, value]]);
  }

  print(caption: string, figure: (value: T) => number): void {
    const rows = [...this.rows].map(([name, cells]) => ({
      [this.corner]: name,
      ...Object.fromEntries(cells.map(([column, value]) => [column, figure(value)])),
    }));
    table(caption, rows);
  }
}
