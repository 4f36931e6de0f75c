import { lookUpAll } from "./rdap.ts";
import { type Clearance, fileName, markdown } from "./report.ts";

/** Earmark saves the files in the user's Vault. */
export interface ToolReply {
  result: unknown;
  files?: { name: string; mediaType: string; contentBase64: string }[];
}

export async function domainLookup({ domains }: { domains: string[] }): Promise<ToolReply> {
  const found = await lookUpAll(domains);
  // A failed call is free, and the customer should not pay for learning nothing.
  if (found.every(({ status }) => status === "unknown")) throw new Error(`no domain is known: ${found[0]?.reason}`);
  return { result: { domains: found } };
}

type ReportArguments = Pick<Clearance, "brand" | "assessment"> & {
  domains: string[];
  findings?: Clearance["findings"];
};

/** Looks the domains up itself, so that the report does not depend on the model's copy of them. */
export async function clearanceReport({ findings = [], ...given }: ReportArguments): Promise<ToolReply> {
  const domains = await lookUpAll(given.domains);
  const name = fileName(given.brand);
  const contentBase64 = Buffer.from(markdown({ ...given, findings, domains })).toString("base64");
  return { result: { saved: name, domains }, files: [{ name, mediaType: "text/markdown", contentBase64 }] };
}
