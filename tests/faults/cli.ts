// The long run, and the runs with a deliberate break. See README.md.

import { parseArgs } from "node:util";
import { RULES } from "./findings.ts";
import { runFaults } from "./run.ts";

const defaults = { seed: 1, turns: 100_000, faults: 300, seconds: 900, lanes: 128, lease: 1, patience: 60 };
const flags = [...Object.keys(defaults), "break"].map((name) => [name, { type: "string" } as const]);
const values = parseArgs({ options: Object.fromEntries(flags) }).values as Record<string, string | undefined>;

function wrongUsage(message: string): never {
  console.error(message);
  process.exit(2);
}

function number(name: keyof typeof defaults): number {
  const value = Number(values[name] ?? defaults[name]);
  return value >= 0 ? value : wrongUsage(`--${name} takes a number that is not negative`);
}

const names = RULES.map((rule) => rule.replace(" ", "-"));
const broken = RULES[names.indexOf(values.break ?? "")];
if (values.break && !broken) wrongUsage(`--break takes one of: ${names.join(", ")}`);

const started = Date.now();
const elapsed = (): number => Math.round((Date.now() - started) / 1000);
const { findings, ...report } = await runFaults({
  seed: number("seed"),
  turns: number("turns"),
  faults: number("faults"),
  seconds: number("seconds"),
  lanes: number("lanes"),
  leaseMs: number("lease") * 1000,
  patienceMs: number("patience") * 1000,
  broken,
  onFault: (name, turns) => console.error(`${elapsed()} s, ${turns} turns: ${name}`),
});
for (const example of findings.examples) console.error(example);
console.log(JSON.stringify({ seconds: elapsed(), ...report, violations: findings.counts }, null, 2));

const faults = Object.values(report.faults).reduce((total, count) => total + count, 0);
const complete = faults === number("faults") && report.turns >= number("turns");
if (!complete) console.error("The time ran out before the counts were reached.");
const passed = broken ? findings.counts[broken] > 0 : complete && findings.examples.length === 0;
process.exit(passed ? 0 : 1);
