import type { Domain } from "./rdap.ts";

export interface Finding {
  /** A serial, registration or patent number. */
  reference: string;
  note: string;
}

export interface Clearance {
  brand: string;
  assessment: string;
  findings: Finding[];
  domains: Domain[];
}

/** Keeps a value on one line, and keeps Markdown from reading it as markup. */
function plain(text = ""): string {
  return text.replace(/\s+/g, " ").replace(/[\\`*_[\]<>|&~#!]/g, "\\$&");
}

function table(head: string[], rows: (string | undefined)[][]): string {
  const lines = [head, head.map(() => "---"), ...rows.map((row) => row.map(plain))];
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function fileName(brand: string): string {
  const words = brand.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return `${["clearance", ...words].join("-")}.md`;
}

export function markdown({ brand, assessment, findings, domains }: Clearance): string {
  const domainRows = domains.map(({ domain, status, reason, registrar, expires }) => [
    domain,
    reason ? `${status}: ${reason}` : status,
    registrar,
    expires,
  ]);
  const findingRows = findings.map(({ reference, note }) => [reference, note]);
  return `# Clearance report: ${plain(brand)}

A first screening, and not legal advice. It includes no search of trademarks by name.

## Domains

From each registry's RDAP service, on ${new Date().toISOString().slice(0, 10)}. An unregistered name may be reserved.

${table(["Domain", "Status", "Registrar", "Expires"], domainRows)}

## Trademarks and patents

As noted by the assistant.

${findings.length > 0 ? table(["Reference", "Note"], findingRows) : "None noted."}

## The assistant's assessment

${plain(assessment)}
`;
}
