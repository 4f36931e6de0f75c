export const RULES = [
  "overspend",
  "double charges",
  "repeated calls",
  "stuck turns",
  "leaked holds",
  "orphan blobs",
  "lost events",
] as const;
export type Rule = (typeof RULES)[number];

/** A surprise breaks none of the seven rules but is still wrong: a 500, a panic, a complaint of `earmark verify`. */
type Kind = Rule | "surprises";

/** Counts each kind of violation, and keeps the first few of each. */
export class Findings {
  readonly counts = Object.fromEntries([...RULES, "surprises"].map((kind) => [kind, 0])) as Record<Kind, number>;
  readonly examples: string[] = [];

  add(kind: Kind, detail: string): void {
    this.counts[kind] += 1;
    if (this.counts[kind] <= 5) this.examples.push(`${kind}: ${detail}`);
  }

  expect(holds: unknown, kind: Kind, detail: () => string): void {
    if (!holds) this.add(kind, detail());
  }
}

export function tally(counts: Record<string, number>, name: string): void {
  counts[name] = (counts[name] ?? 0) + 1;
}
