import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { spend } from "../support/billing.ts";
import { earmarkForFile } from "../support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({ tools: { lookup: tools.config("lookup") }, agents: { default: { tools: ["lookup"] } } }),
});
const { admin, provider, database } = earmark;
const report = (query) => admin.ok("GET", `/v1/admin/usage?from=2041-05-01&to=2041-05-31&${query}`);

// A model call earns 20 and costs 10, and a tool call earns 1,000. The worker's own meter is free.
await database.setClock("2041-05-01T12:00:00Z");
const [acme, other] = [await earmark.account({ name: "Acme" }), await earmark.account({ name: "Other" })];
const toolTurn = await acme.run(provider.script({ toolCalls: [{ name: "lookup" }] }).message);
await database.setClock("2041-05-02T12:00:00Z");
await acme.run({ message: "Hello", agent: "claude" });
await other.run("Hello");

test("a customer sees each use with totals by day, and never the provider's cost", async () => {
  const usage = await acme.ok("GET", "/v1/billing/usage");
  expect(usage.records.map(({ kind, name, chargedMicros }) => `${kind} ${name} ${chargedMicros}`)).toEqual([
    "model claude 20",
    "meter agent_steps 0",
    "model small 20",
    "tool lookup 1000",
    "model small 20",
  ]);
  expect(usage.records[2]).toMatchObject({
    turnId: toolTurn.turnId,
    userId: acme.userId,
    usage: { inputTokens: "10", outputTokens: "5" },
    estimated: false,
  });
  expect(usage.totals.map((total) => Object.values(total).join(" ")).sort()).toEqual([
    "2041-05-01 meter agent_steps 2 0",
    "2041-05-01 model small 2 40",
    "2041-05-01 tool lookup 1 1000",
    "2041-05-02 model claude 1 20",
  ]);
  expect(JSON.stringify([usage, await acme.audit(toolTurn.turnId)])).not.toMatch(/cost|margin/i);
});

test("usage is paged and filtered by day", async () => {
  const whole = await acme.ok("GET", "/v1/billing/usage");
  expect(await acme.list("/v1/billing/usage?pageSize=1", "records")).toEqual(whole.records);
  expect(await acme.list("/v1/billing/usage?from=2041-05-01&to=2041-05-01", "records")).toEqual(whole.records.slice(1));
});

test("the ledger explains the balance, and the operator sees the same", async () => {
  const entries = await acme.list("/v1/billing/ledger?pageSize=2", "entries");
  expect(entries).toMatchObject([
    { kind: "charge", amountMicros: "-20" },
    { kind: "charge", amountMicros: "-1040", fromBook: "credit", toBook: "revenue", reference: toolTurn.turnId },
    { kind: "credit", amountMicros: "10000000", toBook: "credit" },
  ]);
  expect((await acme.balance()).balance).toBe(10_000_000 - 1060);
  expect(await admin.list(`${acme.accountPath}/ledger`, "entries")).toEqual(entries);
});

test("a customer reads neither another account's money nor the margin", async () => {
  for (const what of ["balance", "usage", "ledger"]) {
    expect((await other.get(`/v1/billing/${what}?accountId=${acme.accountId}`)).status).toBeOneOf([403, 404]);
  }
  expect((await other.get("/v1/admin/usage")).status).toBe(403);
  expect((await other.get("/v1/admin/usage?format=csv")).status).toBe(403);
});

test.each([
  ["account", "accountName", ["Acme 1060 30 1030", "Other 20 10 10"]],
  ["model", "model", [" 1000 0 1000", "claude 20 10 10", "small 60 30 30"]],
  ["tool", "tool", [" 80 40 40", "agent_steps 0 0 0", "lookup 1000 0 1000"]],
  ["day", "day", ["2041-05-01 1040 20 1020", "2041-05-02 40 20 20"]],
])("revenue, cost and margin by %s", async (groupBy, field, expected) => {
  const { rows, total } = await report(`groupBy=${groupBy}`);
  const lines = rows.map((row) => `${row[field]} ${row.revenueMicros} ${row.costMicros} ${row.marginMicros}`);
  expect(lines.sort()).toEqual(expected);
  expect(total).toMatchObject({ revenueMicros: "1080", costMicros: "40", marginMicros: "1040", absorbedMicros: "0" });
});

test("the CSV holds the rows of the JSON", async () => {
  const { rows } = await report("");
  const reply = await admin.get("/v1/admin/usage", { accept: "text/csv" });
  expect(reply.headers.get("content-type")).toMatch(/^text\/csv/);
  expect(reply.body).toBe(await report("format=csv"));
  expect(rows).toHaveLength(5);
  expect(parse(reply.body, { bom: true }).slice(1)).toEqual(rows.map(Object.values));
});

test.each(["groupBy=colour", "from=May", "to=2041-02-30", "from=2041-05-02&to=2041-05-01", "accountId=1"])(
  "%s is refused by name",
  async (query) => {
    const { status, body } = await admin.get(`/v1/admin/usage?${query}`);
    expect([status, body.error.message]).toEqual([400, expect.stringContaining(query.split("=")[0])]);
  },
);

test("usage past a hold that cannot grow is the operator's loss, and a failed call's cost is counted", async () => {
  const user = await earmark.account({ credits: 5000 });
  await user.run(provider.script({ text: "Hi.", usage: { input: 99_990, output: 5 } }).message);
  expect((await report(`accountId=${user.accountId}`)).total).toMatchObject({
    revenueMicros: "5000",
    absorbedMicros: "95000",
    costMicros: "50000",
    marginMicros: "-45000",
  });
  expect((await report(`accountId=${user.accountId}&format=csv`)).toString()).toContain(",-45000,");

  const unlucky = await earmark.account();
  await unlucky.run(provider.script({ text: "Half an ans", cut: true }).message);
  const { total } = await report(`accountId=${unlucky.accountId}`);
  expect([total.revenueMicros, Number(total.costMicros) > 0]).toEqual(["0", true]);
});

test.each(["=1+1", "+1", "-1+2", "@SUM(A1)", " =1+1", '=A1&"x",=2'])("%j stays text in the CSV", async (name) => {
  const user = await earmark.account({ name });
  await spend(earmark, user, 7, { name });
  const [header, ...rows] = parse(await report(`accountId=${user.accountId}&format=csv`), { bom: true });
  expect(rows).toEqual([expect.objectContaining({ length: header.length })]);
  expect(rows[0].filter((cell) => cell.includes(name))).toEqual([`'${name}`, `'${name}`]);
});
