// An operator's own agent, played by the test with the official OpenAI and MCP clients.

import { Client as McpClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { earmarkForFile, finished, Gate, refusal, sendJson, serveHttp, until } from "./support/vitest.ts";

const handedOver = new Map();
const agent = await serveHttp((_, body, response) => {
  const turn = JSON.parse(`${body}`);
  handedOver.set(turn.userId, { ...turn, response });
});
const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    tools: {
      lookup: tools.config("lookup", { input_schema: '{"properties":{"q":{"type":"string"}}}' }),
      guarded: tools.config("guarded", { approval: true }),
      dear: tools.config("dear", { price: "500" }),
      elsewhere: tools.config("elsewhere"),
    },
    agents: { default: { url: agent.url, tools: ["lookup", "guarded", "dear"], meters: { pages: "0.001" } } },
  }),
});
earmark.defer(agent.close);
const { provider } = earmark;

/** A turn that has reached the agent, which holds it until `finish`. */
async function takeTurn(fields = {}) {
  const user = await earmark.account();
  const stream = await user.submit({ message: "Hi", ...fields });
  const { baseUrl, token, response } = await until(() => handedOver.get(user.userId));
  const mcp = new McpClient({ name: "agent", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await mcp.connect(new StreamableHTTPClientTransport(new URL(`${baseUrl}/mcp`), { requestInit }));
  onTestFinished(() => mcp.close());
  const finish = () => {
    sendJson(response, {});
    return stream.end();
  };
  const { completions } = new OpenAI({ baseURL: baseUrl, apiKey: token, maxRetries: 0 }).chat;
  return { user, stream, mcp, completions, finish, http: earmark.client(token) };
}

const asking = (content, more = {}) => ({ model: "any", messages: [{ role: "user", content }], ...more });

test("a model call streams to the agent and to the user, and is charged", async () => {
  const { completions, stream, finish } = await takeTurn();
  const gate = new Gate();
  const request = asking(provider.script({ text: ["One", gate, " two."] }).message);
  const call = completions.stream({ ...request, stream_options: { include_usage: true } });
  await Promise.all([call.emitted("content"), stream.event("text")]);
  gate.open();
  expect(await call.finalChatCompletion()).toMatchObject({
    choices: [{ message: { content: "One two." }, finish_reason: "stop" }],
    usage: { total_tokens: 15 },
  });
  expect(await finish()).toMatchObject({ text: "One two.", last: finished(20) });
});

test("a hidden call is charged, and the user sees nothing of it", async () => {
  const { completions, finish } = await takeTurn();
  const replies = [
    await completions.create(asking("Plan", { hidden: true })),
    await completions.create(asking("Plan", { padding: "a".repeat(300_000) }), {
      headers: { "X-Earmark-Hidden": "true" },
    }),
  ];
  expect(replies.map(({ choices }) => choices[0].message.content)).toEqual(["Hello, world.", "Hello, world."]);
  expect(await finish()).toMatchObject({ text: "", last: finished(40) });
});

test.each([true, false])("the agent's own tools and sampling pass through, with stream: %s", async (stream) => {
  const { completions, finish } = await takeTurn();
  const toolCalls = [1, 2].map((n) => ({ name: "add", arguments: { n } }));
  const { message, requests } = provider.script({ toolCalls }, { text: "Three." });
  const added = [];
  const add = ({ n }) => `added ${added.push(n)}`;
  const definition = { name: "add", description: "Adds.", parameters: { type: "object" } };
  const tools = [{ type: "function", function: { ...definition, function: add, parse: JSON.parse } }];
  const runner = completions.runTools(asking(message, { stream, tools, temperature: 0.5, stop: "END" }));
  expect([await runner.finalContent(), added]).toEqual(["Three.", [1, 2]]);
  expect(requests[0].body).toMatchObject({ tools: [{ function: definition }], temperature: 0.5, stop: ["END"] });
  expect(requests[1].body.messages.slice(-2)).toMatchObject([{ content: "added 1" }, { content: "added 2" }]);
  expect((await finish()).last).toMatchObject(finished(40));
});

test("MCP lists the turn's tools, and a call is shown to the user and charged", async () => {
  const { mcp, finish } = await takeTurn();
  expect((await mcp.listTools()).tools.map(({ name }) => name).sort()).toEqual(["dear", "guarded", "lookup"]);
  expect(await mcp.callTool({ name: "lookup", arguments: { q: "a" } })).toMatchObject({
    content: [{ type: "text", text: '{"q":"a"}' }],
    structuredContent: { q: "a" },
    isError: false,
  });
  for (const refused of [{ name: "elsewhere" }, { name: "lookup", arguments: { q: 7 } }]) {
    expect(await mcp.callTool(refused)).toMatchObject({ isError: true });
  }
  const stream = await finish();
  expect([stream.all("tool_result")[0].result, stream.last]).toMatchObject([{ q: "a" }, finished(1000)]);
});

test("an MCP call waits for the user's yes", async () => {
  const { mcp, user, stream, finish } = await takeTurn();
  const call = mcp.callTool({ name: "guarded" });
  const { turnId, toolCallId } = await stream.event("approval_required");
  expect(earmark.tools.of(turnId)).toEqual([]);
  await user.approve(turnId, toolCallId);
  expect(await call).toMatchObject({ isError: false });
  expect((await finish()).last).toMatchObject(finished(1000));
});

test("a tool or a model call that cannot be paid for stops the turn", async () => {
  const first = await takeTurn();
  expect(await first.mcp.callTool({ name: "dear" })).toMatchObject({ isError: true });
  expect((await first.stream.end()).last).toMatchObject({ type: "billing_required", reason: "insufficient_credits" });

  const second = await takeTurn({ maxChargeMicros: 3000 });
  const call = second.completions.create(asking("word ".repeat(2000), { stream: true }));
  await expect(call).rejects.toMatchObject({ status: 402, code: "turn_limit_reached" });
  expect((await second.stream.end()).last).toMatchObject({ type: "billing_required", reason: "turn_limit_reached" });
});

test("a usage event is counted once", async () => {
  const { http, finish } = await takeTurn();
  const events = [{ eventId: "read", meter: "pages", quantity: 3 }];
  for (const _ of [1, 2]) await http.ok("POST", "/v1/agent/usage", { events });
  expect((await finish()).last).toMatchObject(finished(3000));
});

test("only a running turn's token opens these routes, and it opens no others", async () => {
  const { http, user, finish } = await takeTurn();
  const unauthenticated = refusal(401, "unauthenticated");
  const expectClosedTo = async (caller) => {
    expect(await caller.post("/v1/agent/chat/completions", asking("Hi"))).toMatchObject(unauthenticated);
    expect(await caller.post("/v1/agent/mcp")).toMatchObject(unauthenticated);
    expect(await caller.post("/v1/agent/usage")).toMatchObject(unauthenticated);
  };
  for (const caller of [user, earmark.admin, earmark.client()]) await expectClosedTo(caller);
  expect(await http.post("/v1/chat/completions", asking("Hi", { model: "claude" }))).toMatchObject(unauthenticated);
  await finish();
  await expectClosedTo(http);
});
