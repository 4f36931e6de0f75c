type Micros = string | number | bigint;

/** Writes micros in one currency, with no floating-point step. */
export class Money {
  readonly #exact: Intl.NumberFormat;
  readonly #rounded: Intl.NumberFormat;

  constructor(readonly currency: string) {
    this.#exact = new Intl.NumberFormat(undefined, { style: "currency", currency, maximumFractionDigits: 6 });
    this.#rounded = new Intl.NumberFormat(undefined, { style: "currency", currency, roundingMode: "trunc" });
  }

  exact(micros: Micros): string {
    return this.#exact.format(decimal(micros));
  }

  /** For headlines: whole cents, unless the amount is below 1. */
  short(micros: Micros): string {
    return Math.abs(Number(micros)) < 1e6 ? this.exact(micros) : this.#rounded.format(decimal(micros));
  }
}

function decimal(micros: Micros): `${number}` {
  return `${micros}e-6` as `${number}`;
}

const plain = new Intl.NumberFormat("en", { useGrouping: false, maximumFractionDigits: 6 });

/** For a number input. */
export function toAmount(micros: Micros): string {
  return plain.format(decimal(micros));
}

/** From a number input, whose value has a point in every locale. */
export function toMicros(amount: string): string {
  const [, whole, fraction = ""] = amount.match(/^(\d*)(?:\.(\d{1,6}))?$/) ?? [];
  if (!whole && !fraction)
    throw new Error("Write the amount as a plain number with at most six decimals, such as 12.50.");
  return String(BigInt(whole + fraction.padEnd(6, "0")));
}

export function sum(amounts: Micros[]): bigint {
  return amounts.reduce<bigint>((total, amount) => total + BigInt(amount), 0n);
}
