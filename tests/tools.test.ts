import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { chunk, earmarkForFile, expectSpent, finished, Gate, openai, sendJson } from "./support/vitest.ts";

const SECRET = `whsec_${btoa("a secret that signs tool calls")}`;
const SCHEMA = { type: "object", properties: { q: { type: "string" } }, required: ["q"] };
const offered = { tools: ["echo", "lookup", "slow", "flaky", "hasty", "dear", "guarded"] };

const earmark = await earmarkForFile({
  env: { LOOKUP_SECRET: SECRET },
  config: ({ tools }) => ({
    turns: { max_steps: 4 },
    tools: {
      echo: tools.config("echo"),
      lookup: tools.config("lookup", { input_schema: JSON.stringify(SCHEMA), secret_env: "LOOKUP_SECRET" }),
      slow: tools.config("slow"),
      flaky: tools.config("flaky"),
      hasty: tools.config("hasty", { timeout: "300ms" }),
      dear: tools.config("dear", { price: "6.00" }),
      guarded: tools.config("guarded", { permission: "secrets" }),
      unlisted: tools.config("unlisted"),
    },
    agents: { default: offered, claude: offered },
  }),
});
const { provider, tools, admin } = earmark;

function gated(name) {
  const gate = new Gate();
  tools.on(name, async ({ body }) => gate.pass().then(() => ({ result: body.arguments })));
  return gate;
}

describe.each(["default", "claude"])("the agent %s", (agent) => {
  test("calls a tool, reads its result, answers, and pays for all three", async () => {
    const user = await earmark.account();
    const { stream, script, told } = await earmark.callTool(user, "lookup", { q: "acme" }, { agent });

    const call = { toolCallId: stream.events[0].toolCallId, toolName: "lookup" };
    expect(stream.events.slice(0, 2)).toMatchObject([
      { type: "tool_call", ...call, arguments: { q: "acme" } },
      { type: "tool_result", ...call, result: { q: "acme" }, isError: false },
    ]);
    expect(stream).toMatchObject({ text: "Hello, world.", last: finished(1040) });
    expect(JSON.stringify(told)).toContain("acme");
    expect(JSON.stringify(script.requests[0].body.tools)).toContain("The lookup tool.");
    await expectSpent(user, 1040);

    const replay = await (await user.watch(stream.turnId, stream.events[0].id)).end();
    expect(replay).toMatchObject({ text: stream.text, events: { 0: stream.events[1] }, last: stream.last });
  });

  test("runs the calls of one step side by side", async () => {
    const gate = gated("slow");
    const calls = [1, 2, 3].map((n) => ({ name: "slow", arguments: { n } }));
    const { stream } = await earmark.callTools(await earmark.account(), calls, { agent });
    await gate.reached(3);
    await stream.event("tool_call", 3);
    gate.open();

    expect((await stream.end()).last).toMatchObject(finished(3040));
    const byId = (type, field) => Object.fromEntries(stream.all(type).map((event) => [event.toolCallId, event[field]]));
    expect(byId("tool_result", "result")).toEqual(byId("tool_call", "arguments"));
  });

  test("stops at max_steps, and its session can go on", async () => {
    const user = await earmark.account();
    const script = provider.script(...Array(9).fill({ toolCalls: [{ name: "echo" }] }));
    const stream = await user.run({ agent, message: script.message });

    expect(stream.last).toMatchObject({ state: "completed", stopReason: "max_steps" });
    expect(script.requests).toHaveLength(4);
    expect(stream.all("tool_result")).toHaveLength(stream.all("tool_call").length);
    expect((await user.run({ agent, sessionId: stream.last.sessionId, message: "Hi" })).last).toMatchObject(
      finished(20),
    );
  });

  test('reads the arguments "" as {}', async () => {
    const { stream } = await earmark.callTool(await earmark.account(), "echo", "", { agent });
    expect(tools.of(stream.turnId).map(({ body }) => body.arguments)).toEqual([{}]);
    expect(stream.last).toMatchObject(finished(1040));
  });

  test("does not run arguments that were cut off at the cap, and tells the model", async () => {
    const script = provider.script({ toolCalls: [{ name: "echo", arguments: '{"q": "ac' }], finish: "length" });
    const stream = await (await earmark.account()).run({ agent, message: script.message });
    expect(tools.of(stream.turnId)).toEqual([]);
    expect(JSON.stringify(script.requests[1].body.messages.at(-1))).toMatch(/JSON|cut/);
    expect(stream.last).toMatchObject(finished(40));
  });

  test.each(["invented", "unlisted", "no such/tool!"])("gets an error, and no event, for the tool %s", async (name) => {
    const user = await earmark.account();
    const { stream, told } = await earmark.callTool(user, name, {}, { agent });
    expect(stream.events.filter(({ type }) => type.startsWith("tool"))).toEqual([]);
    expect(JSON.stringify(told)).toMatch(/tool/);
    expect(tools.of(stream.turnId)).toEqual([]);
    expect(stream.last).toMatchObject(finished(40));
  });
});

describe("an HTTP tool", () => {
  test("is told who calls, with an idempotency key and a signature that the standard library accepts", async () => {
    const user = await (await earmark.account({ externalId: "org-1" })).colleague({ externalId: "ada" });
    const { result } = await earmark.callTool(user, "lookup", { q: "acme" });
    const [{ raw, headers }] = tools.of(result.turnId);

    expect(new Webhook(SECRET).verify(raw, headers)).toMatchObject({
      toolCallId: result.toolCallId,
      turnId: result.turnId,
      accountId: user.accountId,
      userId: user.userId,
      accountExternalId: "org-1",
      userExternalId: "ada",
      arguments: { q: "acme" },
    });
    expect(headers["idempotency-key"]).toBe(`${result.turnId}:${result.toolCallId}`);
    expect(JSON.stringify(headers)).not.toContain(user.key);
  });

  test("gets and gives integers exactly", async () => {
    const user = await earmark.account();
    tools.on("flaky", (_, response) => response.end('{"result": {"out": 9007199254740995}}'));
    const { result, told } = await earmark.callTool(user, "flaky", '{"in":9007199254740993}');
    expect(tools.of(result.turnId)[0].raw).toContain("9007199254740993");
    expect(told).toContain("9007199254740995");
    expect((await user.get(`/v1/turns/${result.turnId}/events`)).body).toMatch(/9007199254740993.*9007199254740995/s);
  });

  test.each([
    ["answers 500", (_, response) => sendJson(response, { result: "Oops" }, 500)],
    ["crashes", (_, response) => response.destroy()],
    ["returns garbage", (_, response) => response.end(Buffer.of(0xff, 0, 0x7b))],
    ["returns no result", () => ({ answer: 1 })],
    ["returns a broken file", () => ({ result: 1, files: [{ name: "a", mediaType: "a/b", contentBase64: "%" }] })],
    ["returns JSON too deep", (_, response) => response.end(`{"result":${"[".repeat(9999)}${"]".repeat(9999)}}`)],
    ["returns too much", () => ({ result: "x".repeat(33 << 20) })],
    ["redirects", (_, response) => response.writeHead(307, { location: tools.url("echo") }).end()],
    ["hangs", () => {}, "hasty"],
  ])("that %s is a free error, is not called again, and the turn goes on", async (_, handler, name = "flaky") => {
    tools.on(name, handler);
    const { stream, result } = await earmark.callTool(await earmark.account(), name);
    expect(result).toMatchObject({ isError: true, result: expect.not.stringContaining("127.0.0.1") });
    expect(stream.last).toMatchObject(finished(40));
    expect(tools.of(stream.turnId).length).toBeLessThan(2);
  });
});

describe("a call", () => {
  test.each([{}, { q: 7 }, "[1]", "null"])("with the arguments %j fails its schema and is not sent", async (input) => {
    const { stream, told } = await earmark.callTool(await earmark.account(), "lookup", input);
    expect(told).toMatch(/\bq\b|object/);
    expect(tools.of(stream.turnId)).toEqual([]);
    expect(stream.all("tool_result").map(({ isError }) => isError)).toEqual(stream.all("tool_call").map(() => true));
    expect(stream.last).toMatchObject(finished(40));
  });

  test("in fragments with no index is new at a new id, and continues at none", async () => {
    const fragments = [
      { id: "a", function: { name: "echo", arguments: '{"n"' } },
      { function: { arguments: ":1}" } },
      { id: "b", function: { name: "echo", arguments: '{"n":2}' } },
    ];
    const raw = [...fragments.map((call) => chunk({ tool_calls: [call] })), openai.end("tool_calls")];
    const { turnId } = await (await earmark.account()).run(provider.script({ raw }).message);
    expect(
      tools
        .of(turnId)
        .map(({ body }) => body.arguments.n)
        .sort(),
    ).toEqual([1, 2]);
  });

  test("whose id the provider uses again is a call of its own", async () => {
    const call = (n) => ({ id: "call_0", name: "echo", arguments: { n } });
    const { message } = provider.script({ toolCalls: [call(1), call(2)] }, { toolCalls: [call(3)] });
    const stream = await (await earmark.account()).run({ agent: "claude", message });
    expect(new Set(tools.of(stream.turnId).map(({ headers }) => headers["idempotency-key"])).size).toBe(3);
    expect(stream.last).toMatchObject(finished(3060));
  });

  test("is held for before it is sent, and charged if the turn is cancelled after", async () => {
    const [user, gate] = [await earmark.account(), gated("dear")];
    const { stream } = await earmark.callTools(user, [{ name: "dear" }]);
    await gate.reached();
    expect((await user.balance()).held).toBeGreaterThan(6_000_000);
    await user.cancel((await stream.event("tool_call")).turnId);
    expect((await stream.end()).last).toMatchObject({ state: "cancelled", chargedMicros: "6000020" });
    gate.open();
  });

  test("that the account cannot cover gets its error, and then the billing block", async () => {
    const user = await earmark.account({ credits: 1_000_000 });
    const { stream } = await earmark.callTool(user, "dear");
    expect(stream.events).toMatchObject([
      { type: "tool_call" },
      { type: "tool_result", isError: true },
      { type: "billing_required", reason: "insufficient_credits", phase: "running", billingAuthorized: true },
    ]);
    expect(tools.of(stream.turnId)).toEqual([]);
    const { sessionId, ...turn } = await user.turn(stream.turnId);
    expect(turn).toMatchObject({ state: "cancelled", stopReason: "billing_required" });
    await expectSpent(user, 20);
    expect((await user.run({ sessionId, message: "Never mind" })).last).toMatchObject(finished(20));
  });

  test("among three, with funds for one, is the only one sent", async () => {
    const user = await earmark.account();
    const { stream } = await earmark.callTools(user, Array(3).fill({ name: "dear" }));
    expect((await stream.end()).last.type).toBe("billing_required");
    expect(tools.of(stream.turnId)).toHaveLength(1);
    expect(stream.all("tool_result").filter(({ isError }) => !isError)).toHaveLength(1);
    await expectSpent(user, 6_000_020);
  });

  test("is paid for even if the model's next step fails", async () => {
    const user = await earmark.account();
    const { message } = provider.script({ toolCalls: [{ name: "echo" }] }, { status: 400 });
    expect((await user.run(message)).last.type).toBe("error");
    await expectSpent(user, 1020);
  });
});

describe("a permission", () => {
  const names = async (user) => (await user.list("/v1/tools", "tools")).map(({ name }) => name);

  test("decides what is in the catalog, for the user and for the model", async () => {
    const owner = await earmark.account();
    expect(await owner.list("/v1/tools", "tools")).toContainEqual(
      expect.objectContaining({
        name: "lookup",
        description: "The lookup tool.",
        inputSchema: SCHEMA,
        priceMicros: "1000",
      }),
    );
    expect((await names(owner)).sort()).toEqual(offered.tools.toSorted());

    for (const user of [await owner.colleague({ permissions: ["other"] }), await owner.newKey({ permissions: [] })]) {
      expect(await names(user)).not.toContain("guarded");
      const { stream, script } = await earmark.callTool(user, "guarded");
      expect(JSON.stringify(script.requests[0].body.tools)).not.toContain("guarded");
      expect([tools.of(stream.turnId), stream.all("tool_call")]).toEqual([[], []]);
    }
  });

  test("that is taken away in mid-turn stops the very next call", async () => {
    const [user, gate] = [await earmark.account(), new Gate()];
    const toolCalls = [{ name: "guarded" }];
    const stream = await user.submit(provider.script({ toolCalls }, { text: [gate], toolCalls }).message);
    await gate.reached();
    await admin.ok("PATCH", user.userPath, { permissions: [] });
    gate.open();

    expect((await stream.end()).last).toMatchObject(finished(1060));
    expect(tools.of(stream.turnId)).toHaveLength(1);
    expect(await user.audit(stream.turnId)).toContainEqual(
      expect.objectContaining({ kind: "refusal", name: "guarded" }),
    );
  });
});
