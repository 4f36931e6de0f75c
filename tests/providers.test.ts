import { describe, expect, test } from "vitest";
import {
  anthropic,
  chunk,
  DONE,
  earmarkForFile,
  expectSpent,
  finished,
  frame,
  Gate,
  model,
  openai,
  PROVIDER_KEY,
} from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ provider }) => ({
    providers: {
      local: { kind: "openai", base_url: provider.url, timeout: "2s", max_tokens_field: "max_completion_tokens" },
    },
    models: { local: model({ provider: "local" }), claude: { price: { cache_write: "1.25" } } },
    agents: { local: { model: "local" } },
  }),
});
const { provider } = earmark;

/** Runs one turn on a new account. */
async function ask(agent, ...steps) {
  const [user, script] = [await earmark.account(), provider.script(...steps)];
  const { text, last, events } = await user.run({ agent, message: script.message });
  return { user, text, last, events, requests: script.requests };
}

const FAILED = { type: "error", code: "provider_error", phase: "running", billingAuthorized: true };
const USED = { input: 10, output: 5 };
const error = { type: "overloaded_error", message: "Raw words of the provider" };
const now = { "retry-after": "0" };

describe.each([
  { agent: "default", dialect: () => openai, errorFrame: `data: ${JSON.stringify({ error })}\n\n` },
  { agent: "claude", dialect: anthropic, errorFrame: frame("error", { error }) },
])("the agent $agent", ({ agent, dialect, errorFrame }) => {
  const answer = (text, writer = dialect()) => writer.start(USED) + writer.text(text) + writer.end("stop", USED);

  test("keeps text intact that arrives one byte a write", async () => {
    const raw = [...Buffer.from(answer("你好🙂"))].map((byte) => Uint8Array.of(byte));
    expect(await ask(agent, { raw })).toMatchObject({ text: "你好🙂", last: finished(20) });
  });

  test("reads a stream with CRLF line ends and comments", async () => {
    const raw = [`: warming up\n\n${answer("Hi")}`.replaceAll("\n", "\r\n")];
    expect(await ask(agent, { raw })).toMatchObject({ text: "Hi", last: finished(20) });
  });

  test("retries an error inside a 200 while no text has gone out", async () => {
    const turn = await ask(agent, { raw: [errorFrame] }, { text: "Second try" });
    expect(turn).toMatchObject({ text: "Second try", last: finished(20) });
  });

  test("fails, for free, on an error inside a 200 after text", async () => {
    const writer = dialect();
    const turn = await ask(agent, { raw: [writer.start(USED), writer.text("Half"), errorFrame] });
    expect(turn).toMatchObject({ text: "Half", last: FAILED, requests: { length: 1 } });
    await expectSpent(turn.user, 0);
  });

  test.each([
    ["breaks", () => ({ text: ["One", " two"], cut: true })],
    ["ends cleanly", (writer) => ({ raw: [writer.start(USED), writer.text("One"), writer.text(" two")] })],
  ])("fails and stores the part so far when the connection %s after two chunks", async (_, step) => {
    const { user, last, text } = await ask(agent, step(dialect()));
    expect({ text, last }).toMatchObject({ text: "One two", last: FAILED });
    const turn = await user.turn(last.turnId);
    expect(turn).toMatchObject({ state: "failed", stopReason: "error" });
    expect((await user.list(`/v1/sessions/${turn.sessionId}/messages`, "messages")).at(-1).content).toBe("One two");
    await expectSpent(user, 0);
  });

  test.each([408, 429, 500, 529])("retries a %i and charges once", async (status) => {
    expect(await ask(agent, { status, headers: now })).toMatchObject({ last: finished(20), requests: { length: 2 } });
  });

  test.each([
    [400, 1],
    [401, 1],
    [402, 1],
    [429, 3],
  ])("fails on a lasting %i with neither a billing block nor the provider's words", async (status, tries) => {
    const turn = await ask(agent, ...Array(9).fill({ status, error, headers: now }));
    expect(turn).toMatchObject({ events: [FAILED], requests: { length: tries } });
    const shown = [turn.events, await turn.user.turn(turn.last.turnId), await turn.user.audit(turn.last.turnId)];
    expect(JSON.stringify(shown)).not.toMatch(/Raw words|127\.0\.0\.1|sk-operator/);
    await expectSpent(turn.user, 0);
  });

  test("follows no redirect with the operator's key", async () => {
    const turn = await ask(agent, { status: 307, headers: { location: earmark.tools.url("elsewhere") } });
    expect(turn.last).toMatchObject(FAILED);
    expect(earmark.tools.requests).toEqual([]);
  });

  test("reports a refusal", async () => {
    const { last } = await ask(agent, { text: "No.", finish: "content_filter" });
    expect(last).toMatchObject({ state: "completed", stopReason: "refusal", chargedMicros: "20" });
  });

  test("estimates usage that was not reported, and marks it", async () => {
    const { user, last } = await ask(agent, { text: "word ".repeat(100), usage: null });
    expect(Number(last.usage.outputTokens)).toBeGreaterThan(50);
    expect(await user.list("/v1/billing/usage", "records")).toMatchObject([{ estimated: true }]);
  });
});

describe("Chat Completions", () => {
  const usageFrame = (usage) => chunk({}, "stop", { usage });

  test("is asked for a stream with usage, under the operator's key", async () => {
    expect((await ask("default")).requests).toMatchObject([
      {
        headers: { authorization: `Bearer ${PROVIDER_KEY}` },
        body: { model: "scripted", stream: true, stream_options: { include_usage: true }, max_tokens: 1000 },
      },
    ]);
  });

  test("needs no key for a local server, and can name the cap max_completion_tokens", async () => {
    const [{ headers, body }] = (await ask("local")).requests;
    expect([headers.authorization, body.max_tokens, body.max_completion_tokens]).toEqual([undefined, undefined, 1000]);
  });

  test("bills a prompt of 1000 with 800 cached as 200 and 800", async () => {
    const usage = { prompt_tokens: 1000, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 800 } };
    const { last } = await ask("default", { raw: [openai.text("Hi"), usageFrame(usage), DONE] });
    expect(last).toMatchObject({
      ...finished(200 + 80 + 2 * 5),
      usage: { inputTokens: "200", cachedInputTokens: "800" },
    });
  });

  test("bills a completion of 500 with 400 of reasoning as 500", async () => {
    const usage = { prompt_tokens: 10, completion_tokens: 500, completion_tokens_details: { reasoning_tokens: 400 } };
    const { last } = await ask("default", { raw: [openai.text("Hi"), usageFrame(usage), DONE] });
    expect(last).toMatchObject(finished(10 + 2 * 500));
  });

  test("lets later usage replace earlier usage", async () => {
    const first = chunk({ content: "Hi" }, null, { usage: { prompt_tokens: 10, completion_tokens: 1 } });
    const raw = [first, usageFrame({ prompt_tokens: 10, completion_tokens: 15 }), DONE];
    expect((await ask("default", { raw })).last).toMatchObject(finished(10 + 2 * 15));
  });

  test("reads null and missing fields leniently", async () => {
    const frames = ['{"choices":[]}', '{"choices":[{"delta":{"content":null,"tool_calls":null}}],"usage":null}'];
    const raw = [...frames.map((data) => `data: ${data}\n\n`), openai.text("Hi"), openai.end("stop", USED)];
    expect(await ask("default", { raw })).toMatchObject({ text: "Hi", last: finished(20) });
  });

  test.each([-5, 2 ** 62])("settles within the funds when the usage is %d", async (tokens) => {
    const { user, last } = await ask("default", { text: "Hi", usage: { input: tokens, output: tokens } });
    const { chargedMicros } = await user.turn(last.turnId);
    expect(Number(chargedMicros)).toBeGreaterThanOrEqual(0);
    expect(Number(chargedMicros)).toBeLessThanOrEqual(10_000_000);
    await expectSpent(user, Number(chargedMicros));
  });

  test("fails when the provider falls silent", async () => {
    expect(await ask("local", { text: ["Half", new Gate()] })).toMatchObject({ text: "Half", last: FAILED });
  });
});

describe("Messages", () => {
  test("is asked with the key, a version, the instructions and a cache breakpoint", async () => {
    const [{ headers, body }] = (await ask("claude")).requests;
    expect(headers).toMatchObject({
      "x-api-key": PROVIDER_KEY,
      "anthropic-version": expect.stringMatching(/^\d{4}-\d\d-\d\d$/),
    });
    expect(body).toMatchObject({ model: "scripted", stream: true, max_tokens: 1000 });
    expect(JSON.stringify(body.system)).toContain("Be brief.");
    expect(JSON.stringify(body)).toContain("cache_control");
  });

  test("bills input, cache reads and cache writes, with nothing subtracted", async () => {
    const { last } = await ask("claude", {
      text: "Hi",
      usage: { input: 19, cached: 39_000, cacheWrite: 400, output: 15 },
    });
    expect(last).toMatchObject(finished(19 + 3900 + 500 + 2 * 15));
  });
});
