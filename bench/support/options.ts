import { parseArgs } from "node:util";

const { values, positionals } = parseArgs({
  options: { quick: { type: "boolean", default: false }, minutes: { type: "string" } },
  allowPositionals: true,
});

/** The first in a real run, and the second with --quick. */
export function size<T>(full: T, quick: T): T {
  return values.quick ? quick : full;
}

export const options = { names: positionals, quick: values.quick, minutes: Number(values.minutes ?? size(15, 0.05)) };
if (!(options.minutes > 0 && options.minutes < Infinity)) throw new Error("--minutes takes a number above 0");

export const KB = 1000;
export const MB = 1000 * KB;
