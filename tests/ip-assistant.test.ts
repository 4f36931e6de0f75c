// Runs the example's own start script. The model, the USPTO and the RDAP registries are scripted, on loopback.

import { chmod, mkdtemp, rm } from "node:fs/promises";
import type { IncomingHttpHeaders } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ROOT } from "./clients/python.ts";
import { BINARY, Client, freePort, Grpc, type Json, Process, Provider, sendJson, serveHttp } from "./support/index.ts";

const PATENT = {
  applicationNumberText: "17000001",
  applicationMetaData: {
    inventionTitle: "Kettle with a lit spout",
    patentNumber: "11000001",
    filingDate: "2021-03-04",
  },
};
const MARK = { markElement: "LUMEN", serialNumber: 97123456, usRegistrationNumber: "", extStatusDesc: "Abandoned." };
const REGISTRATION = {
  objectClassName: "domain",
  events: [{ eventAction: "expiration", eventDate: "2031-08-13T04:00:00Z" }],
  entities: [{ roles: ["registrar"], vcardArray: ["vcard", [["fn", {}, "text", "Names | <b>Inc</b>"]]] }],
};

const requests: { url: URL; headers: IncomingHttpHeaders }[] = [];
const outside = await serveHttp(({ url: path = "", headers }, _, response) => {
  const url = new URL(path, outside.url);
  requests.push({ url, headers });
  const query = url.searchParams.get("q") ?? "";
  if (query.includes("busy")) return sendJson(response, {}, 429);
  if (query.includes("garbage")) return sendJson(response, { unexpected: true });
  if (query.includes("kettle")) return sendJson(response, { count: 41, patentFileWrapperDataBag: [PATENT] });
  if (path === "/ts/cd/casestatus/sn97123456/info") return sendJson(response, { trademarks: [{ status: MARK }] });
  if (path === "/dns.json") return sendJson(response, { services: [[["com", "uk"], [`${outside.url}/registry/`]]] });
  if (/\/(lumen\.com|lumen\.co\.uk|xn--lmen-0ra\.com)$/.test(path)) return sendJson(response, REGISTRATION);
  if (path === "/registry/domain/referred.com") return response.writeHead(302, { location: "/registrar" }).end();
  sendJson(response, {}, path.endsWith("/broken.com") ? 500 : 404);
});
const provider = await Provider.start();
const [http, grpc, uspto, brand] = [await freePort(), await freePort(), await freePort(), await freePort()];
const dataDir = await mkdtemp(join(tmpdir(), "earmark-example-"));
let example: Process;
let user: Client;

beforeAll(async () => {
  await chmod(dataDir, 0o755);
  const env = {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    EARMARK_BIN: BINARY,
    EARMARK_DATA_DIR: dataDir,
    EARMARK_GATEWAY__LISTEN: `127.0.0.1:${http}`,
    EARMARK_API__LISTEN: `127.0.0.1:${grpc}`,
    OPENAI_API_KEY: "scripted",
    OPENAI_BASE_URL: provider.url,
    USPTO_PORT: `${uspto}`,
    USPTO_API_URL: outside.url,
    USPTO_API_KEY: "portal-key",
    USPTO_TSDR_URL: outside.url,
    USPTO_TSDR_KEY: "tsdr-key",
    BRAND_PORT: `${brand}`,
    RDAP_BOOTSTRAP_URL: `${outside.url}/dns.json`,
  };
  example = new Process(join(ROOT, "examples/ip-assistant/start"), [], { cwd: dataDir, env });
  const key = () => example.logs.match(/#key=([\w-]+)&/)?.[1];
  await example.waitFor(() => key() && /USPTO worker on/.test(example.logs) && /Brand worker on/.test(example.logs));
  user = new Client(`http://127.0.0.1:${http}`, key());
});

afterAll(async () => {
  await example?.destroy();
  await Promise.all([outside.close(), provider.close()]);
  await rm(dataDir, { recursive: true, force: true, maxRetries: 5 });
});

/** Has the model call one tool, and gives the result and what that call cost. */
async function call(name: string, given: object): Promise<Json> {
  const stream = await user.submit(provider.script({ toolCalls: [{ name, arguments: given }] }).message);
  if (name === "clearance_report") {
    const { turnId, toolCallId } = await stream.event("approval_required");
    await user.approve(turnId, toolCallId);
  }
  expect((await stream.end()).last).toMatchObject({ type: "done", state: "completed" });
  const { chargedMicros } = (await user.audit(stream.turnId)).find(({ kind }) => kind === "tool_call");
  return { ...stream.all("tool_result")[0], charged: Number(chargedMicros), files: stream.all("vault_file") };
}

test("patents are searched with the operator's key, and the user's words stay words", async () => {
  const found = await call("patent_search", { keywords: 'kettle OR "x:*', applicant: "Müller", limit: 3 });
  const patents = [{ applicationNumber: "17000001", title: "Kettle with a lit spout", patentNumber: "11000001" }];
  expect(found).toMatchObject({ isError: false, charged: 20_000, result: { total: 41, patents } });
  const { url, headers } = requests.at(-1)!;
  const title = "applicationMetaData.inventionTitle";
  expect(Object.fromEntries(url.searchParams)).toEqual({
    q: `${title}:"kettle" AND ${title}:"OR" AND ${title}:"x:*" AND applicationMetaData.firstApplicantName:"Müller"`,
    limit: "3",
  });
  expect([url.pathname, headers["x-api-key"]]).toEqual(["/api/v1/patent/applications/search", "portal-key"]);
});

test("a trademark is found by its number as printed", async () => {
  const { result, charged } = await call("trademark_status", { number: "97/123,456" });
  expect(result).toEqual({ found: true, mark: "LUMEN", serialNumber: "97123456", status: "Abandoned." });
  expect([charged, requests.at(-1)!.headers["uspto-api-key"]]).toEqual([10_000, "tsdr-key"]);
});

test("no match is an answer, not an error", async () => {
  expect((await call("patent_search", { keywords: "unheard" })).result).toEqual({ total: 0, patents: [] });
  expect((await call("trademark_status", { number: "1234567", kind: "registration" })).result).toEqual({
    found: false,
  });
  expect(requests.at(-1)!.url.pathname).toBe("/ts/cd/casestatus/rn1234567/info");
});

test.for([
  ["patent_search", { keywords: "busy" }, /limiting requests/],
  ["patent_search", { keywords: "garbage" }, /not in the expected form/],
  ["patent_search", { keywords: " * " }, /at least one word/],
  ["trademark_status", { number: "LUMEN" }, /cannot be found by name/],
  ["domain_lookup", { domains: ["broken.com"] }, /502/],
] as const)("%s of %j fails, says why, and is free", async ([name, given, reason]) => {
  expect(await call(name, given)).toMatchObject({ isError: true, charged: 0, result: expect.stringMatching(reason) });
});

test("only a registry's own 404 makes a domain unregistered", async () => {
  const names = ["https://WWW.Lumen.com/shop", "shop.lumen.co.uk", "lümen.com", "lumenkettle.com"];
  const doubtful = ["referred.com", "broken.com", "lumen.de", "lumen"];
  const { result } = await call("domain_lookup", { domains: [...names, ...doubtful] });
  expect(result.domains.map(({ domain, status }: Json) => `${domain} ${status}`)).toEqual([
    "lumen.com registered",
    "lumen.co.uk registered",
    "xn--lmen-0ra.com registered",
    "lumenkettle.com unregistered",
    ...doubtful.map((name) => `${name} unknown`),
  ]);
});

test("an approved report is saved to the Vault, with outside text kept as text", async () => {
  const { charged, files } = await call("clearance_report", {
    brand: "Lümen Kettle",
    domains: ["lumen.com", "lumenkettle.com"],
    findings: [{ reference: "97123456", note: "LUMEN is\nabandoned." }],
    assessment: "Low risk. ![x](y)",
  });
  expect([charged, files]).toMatchObject([250_000, [{ name: "clearance-lümen-kettle.md" }]]);
  const report = await user.ok("GET", `/v1/vault/files/${files[0].vaultFileId}/content`);
  expect(report).toContain("| lumen.com | registered | Names \\| \\<b\\>Inc\\</b\\> | 2031-08-13 |");
  expect(report).toContain("| lumenkettle.com | unregistered |");
  expect(report).toContain("| 97123456 | LUMEN is abandoned. |");
  expect(report).toContain("Low risk. \\!\\[x\\](y)");
});

test("neither worker serves a caller without its secret", async () => {
  const before = requests.length;
  const signed = {
    "webhook-id": "1",
    "webhook-timestamp": `${Math.floor(Date.now() / 1000)}`,
    "webhook-signature": "v1,AAAA",
  };
  for (const headers of [{}, signed]) {
    const call = { arguments: { domains: ["lumen.com"] } };
    expect((await new Client(`http://127.0.0.1:${brand}`).post("/domain_lookup", call, headers)).status).toBe(401);
  }
  const search = { toolName: "patent_search", arguments: { text: '{"keywords":"kettle"}' } };
  const stranger = new Grpc(`http://127.0.0.1:${uspto}`, { authorization: "Bearer wrong" });
  expect((await stranger.failure("ToolWorkerService/InvokeTool", search)).status).toBe("Unauthenticated");
  expect(requests).toHaveLength(before);
});

test("stopping the script stops all three programs", async () => {
  await example.kill("SIGTERM");
  await example.result();
  for (const port of [http, uspto, brand]) {
    await expect(fetch(`http://127.0.0.1:${port}`)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
  }
});
