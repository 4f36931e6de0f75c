import { domainToASCII } from "node:url";
import { getDomain } from "tldts";
import { z } from "zod";

export interface Domain {
  domain: string;
  /** An unregistered name may still be reserved, or sold at a premium. */
  status: "registered" | "unregistered" | "unknown";
  registrar?: string;
  registered?: string;
  expires?: string;
  /** Why the status is unknown. */
  reason?: string;
}

const BOOTSTRAP_URL = process.env.RDAP_BOOTSTRAP_URL || "https://data.iana.org/rdap/dns.json";
const BOOTSTRAP_LIFE_MS = 24 * 60 * 60 * 1000;
const TIMEOUT_MS = 10_000;

/** RFC 9224: each service is a list of top-level domains and a list of their registry's addresses. */
const Bootstrap = z.object({ services: z.array(z.tuple([z.array(z.string()), z.array(z.string())])) });

/** RFC 9083. A vCard property is `[name, parameters, type, value]`. */
const Registration = z.object({
  objectClassName: z.literal("domain"),
  events: z.array(z.object({ eventAction: z.string(), eventDate: z.string() })).catch([]),
  entities: z
    .array(
      z.object({
        roles: z.array(z.string()).catch([]),
        vcardArray: z.tuple([z.string(), z.array(z.array(z.unknown()))]).optional(),
      }),
    )
    .catch([]),
});

let directory: { registries: Map<string, string>; expires: number } | undefined;

function get(url: string): Promise<Response> {
  const headers = { accept: "application/rdap+json, application/json" };
  return fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
}

/** The address of each top-level domain's registry, from IANA's list. */
async function registries(): Promise<Map<string, string>> {
  if (!directory || directory.expires < Date.now()) {
    const { services } = Bootstrap.parse(await (await get(BOOTSTRAP_URL)).json());
    const entries = services.flatMap(([tlds, urls]) => {
      const url = urls.find((url) => url.startsWith("https:")) ?? urls[0];
      return tlds.map((tld): [string, string] => [tld, url]);
    });
    directory = { registries: new Map(entries), expires: Date.now() + BOOTSTRAP_LIFE_MS };
  }
  return directory.registries;
}

function registration(body: unknown): Omit<Domain, "domain"> {
  const { events, entities } = Registration.parse(body);
  const day = (action: string): string | undefined =>
    events.find(({ eventAction }) => eventAction === action)?.eventDate.slice(0, 10);
  const card = entities.find(({ roles }) => roles.includes("registrar"))?.vcardArray?.[1];
  const registrar = card?.find(([name]) => name === "fn")?.[3]?.toString();
  return { status: "registered", registrar, registered: day("registration"), expires: day("expiration") };
}

async function lookUp(name: string, registries: Map<string, string>): Promise<Domain> {
  // A registry knows example.com, and would call www.example.com unregistered.
  const domain = domainToASCII(getDomain(name.normalize("NFKC")) ?? "");
  const unknown = (reason: string): Domain => ({ domain: domain || name, status: "unknown", reason });
  if (!domain) return unknown("this is not a domain name");
  const registry = registries.get(domain.slice(domain.lastIndexOf(".") + 1));
  if (!registry) return unknown("its registry has no RDAP service");
  try {
    const response = await get(`${registry}domain/${domain}`);
    if (response.ok) return { domain, ...registration(await response.json()) };
    await response.body?.cancel();
    // Only the registry's own 404 counts, and not that of a server which it refers to.
    if (response.status === 404 && !response.redirected) return { domain, status: "unregistered" };
    return unknown(`the look-up ended with status ${response.status}`);
  } catch {
    return unknown("its registry gave no usable answer");
  }
}

export async function lookUpAll(names: string[]): Promise<Domain[]> {
  const known = await registries();
  return Promise.all(names.map((name) => lookUp(name, known)));
}
