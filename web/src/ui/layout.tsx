import type { ReactNode } from "react";

interface Headed {
  title: string;
  lead?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, lead, actions, children }: Headed): ReactNode {
  return (
    <div className="page">
      <title>{`${title} · Earmark`}</title>
      <header>
        <div>
          <h1>{title}</h1>
          {lead && <p>{lead}</p>}
        </div>
        <div className="actions">{actions}</div>
      </header>
      {children}
    </div>
  );
}

export function Section({ title, lead, actions, children }: Headed): ReactNode {
  return (
    <section aria-label={title}>
      <header>
        <div>
          <h2>{title}</h2>
          {lead && <p>{lead}</p>}
        </div>
        <div className="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

type Stat = [label: string, value: ReactNode, note?: string];

export function Stats({ of }: { of: Stat[] }): ReactNode {
  return (
    <dl className="stats">
      {of.map(([label, value, note]) => (
        <div key={label} className="card">
          <dt>{label}</dt>
          <dd>{value}</dd>
          {note && <dd className="note">{note}</dd>}
        </div>
      ))}
    </dl>
  );
}
