import type { ReactNode } from "react";
import { ActionButton } from "./actions";
import type { ListQuery } from "./queries";
import { Loaded } from "./states";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** `number` and `actions` sit at the right; a `detail` is left out on a phone. */
  kind?: "number" | "actions" | "detail" | "number detail";
}

interface TableProps<Row> {
  columns: Column<Row>[];
  empty: ReactNode;
  /** Needed when cells hold state; otherwise a row is known by its place. */
  id?: (row: Row) => string;
}

export function Table<Row>({ rows, columns, empty, id }: TableProps<Row> & { rows: Row[] }): ReactNode {
  if (rows.length === 0) return <div className="card">{empty}</div>;
  return (
    <div className="card table">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} className={kind} scope="col">
                <span className={kind === "actions" ? "visually-hidden" : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, place) => (
            <tr key={id?.(row) ?? place}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} className={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function PagedTable<Page, Row>({
  query,
  rows,
  ...table
}: TableProps<Row> & { query: ListQuery<Page>; rows: (page: Page) => Row[] }): ReactNode {
  return (
    <>
      <Loaded query={query}>{(pages) => <Table rows={pages.flatMap(rows)} {...table} />}</Loaded>
      <ShowMore query={query} />
    </>
  );
}

export function ShowMore({ query: { more } }: { query: ListQuery<unknown> }): ReactNode {
  if (!more) return null;
  return (
    <ActionButton className="more" action={more}>
      Show more
    </ActionButton>
  );
}
