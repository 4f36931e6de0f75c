import type { ReactNode } from "react";

interface Headed {
  title: string;
  lead?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

function Header({
  level: Heading,
  title,
  lead,
  actions,
}: Omit<Headed, "children"> & { level: "h1" | "h2" }): ReactNode {
  return (
    <header>
      <div>
        <Heading>{title}</Heading>
        {lead && <p>{lead}</p>}
      </div>
      <div className="actions">{actions}</div>
    </header>
  );
}

export function Page({ children, ...header }: Headed): ReactNode {
  return (
    <div className="page">
      <title>{`${header.title} · Earmark`}</title>
      <Header level="h1" {...header} />
      {children}
    </div>
  );
}

export function Section({ children, ...header }: Headed): ReactNode {
  return (
    <section aria-label={header.title}>
      <Header level="h2" {...header} />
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
