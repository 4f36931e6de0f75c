declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

/** Parses JSON. Where the runtime shows a number's source, an integer that a double would round stays raw JSON. */
export function parseJson<T>(text: string): T {
  return JSON.parse(text, /\d{16}/.test(text) ? keepExact : undefined);
}

function keepExact(_key: string, value: unknown, context?: { source?: string }): unknown {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && context?.source ? JSON.rawJSON(context.source) : value;
}
