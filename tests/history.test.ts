import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { chunk, earmarkForFile, finished, frame, Gate, model, openai, PNG, runWithFile } from "./support/vitest.ts";

// The scripted provider answers 400 to a history that a real one would refuse, so a finished turn had a valid one.
const offered = { tools: ["echo", "slow", "big", "vault_read"] };
const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    tools: { echo: tools.config("echo"), slow: tools.config("slow"), big: tools.config("big") },
    models: { narrow: model({ context_tokens: 4000, max_output_tokens: 200 }) },
    agents: { default: offered, claude: offered, narrow: { model: "narrow", ...offered } },
  }),
});
const { provider, tools } = earmark;

/** Says "hi" in a turn's session with both providers, and gives the first prompt's messages. */
async function expectSessionToGoOn(user, turnId) {
  const { sessionId } = await user.turn(turnId);
  const script = provider.script();
  for (const agent of ["default", "claude"]) {
    expect((await user.run({ agent, sessionId, message: script.message })).last).toMatchObject(finished(20));
  }
  return script.requests[0].body.messages;
}

describe("a session takes another turn after", () => {
  test("a cancel during a tool call, which is closed with an error", async () => {
    const [user, gate] = [await earmark.account(), new Gate()];
    tools.on("slow", () => gate.pass());
    const { stream } = await earmark.callTools(user, [{ name: "slow" }, { name: "echo" }]);
    await Promise.all([gate.reached(), stream.event("tool_result")]);
    await user.cancel(stream.turnId);
    await stream.end();
    const messages = await expectSessionToGoOn(user, stream.turnId);
    expect(messages.filter(({ role }) => role === "tool")).toHaveLength(2);
  });

  test.each([
    ["an empty answer", { text: "" }],
    ["an answer of white space", { text: " \n" }],
    ["an answer with a NUL", { text: "a\0b" }],
    ["an answer with half a surrogate pair", { text: "a\ud83d" }],
    ["a failure before any text", { status: 400 }],
    ["a failure in the middle of a call", { toolCalls: [{ name: "echo", arguments: '{"a' }], cut: true }],
    ["a call with a NUL in its name and arguments", { toolCalls: [{ name: "e\0", arguments: { "\0": "\0" } }] }],
    ["a call whose result has a NUL", { toolCalls: [{ name: "echo", arguments: { text: "\0" } }] }],
    ["a call with no name or id", { toolCalls: [{ name: "", id: "" }] }],
    [
      "a call with an id that suits neither provider",
      { toolCalls: [{ name: "echo", id: `fn.echo:${"0".repeat(60)}` }] },
    ],
  ])("%s", async (_, step) => {
    const user = await earmark.account();
    const { turnId } = await user.run(provider.script(step).message);
    expect((await user.turn(turnId)).error?.code).not.toBe("internal");
    await expectSessionToGoOn(user, turnId);
  });

  test.each(['"\\ud83d"', "1e999", '""', "null"])("a tool's result of %s", async (json) => {
    const user = await earmark.account();
    tools.on("big", (_, response) => response.end(`{"result": ${json}}`));
    const { stream } = await earmark.callTool(user, "big");
    expect(stream.last.state).toBe("completed");
    const messages = await expectSessionToGoOn(user, stream.turnId);
    expect(messages.filter(({ role }) => role === "tool")).toHaveLength(1);
    expect((await user.get(`/v1/sessions/${stream.last.sessionId}/messages`)).status).toBe(200);
  });

  test("an image that the provider refused, which is not sent again", async () => {
    const user = await earmark.account();
    const { turnId } = await runWithFile(user, provider.script({ status: 400 }).message, {
      name: "bad.png",
      data: PNG,
    });
    expect(JSON.stringify(await expectSessionToGoOn(user, turnId))).not.toContain("image_url");
  });

  test("a message with a NUL", async () => {
    const user = await earmark.account();
    const { last } = await user.run("a\0b");
    expect(last).toMatchObject(finished(20));
    await expectSessionToGoOn(user, last.turnId);
  });

  test("two turns whose calls had the same id, across a change of provider", async () => {
    const [user, sessionId] = [await earmark.account(), randomUUID()];
    const calls = [{ id: "call_0", name: "echo" }];
    await (await earmark.callTools(user, calls, { sessionId })).stream.end();
    const { stream } = await earmark.callTools(user, calls, { sessionId });
    await expectSessionToGoOn(user, (await stream.end()).turnId);
  });

  test("a message that is too long for the model", async () => {
    const [user, sessionId] = [await earmark.account(), randomUUID()];
    const tooLong = { status: 400, error: { code: "context_length_exceeded", message: "Too long." } };
    await user.run({ agent: "narrow", sessionId, message: "word ".repeat(20_000) + provider.script(tooLong).message });
    const next = provider.script();
    expect((await user.run({ agent: "narrow", sessionId, message: next.message })).last).toMatchObject(finished(20));
    expect(JSON.stringify(next.requests[0].body).length).toBeLessThan(4 * 4000);
  });
});

test("when the history passes the context window, whole old turns drop out", async () => {
  const [user, sessionId] = [await earmark.account(), randomUUID()];
  const prompts = [];
  for (let turn = 0; turn < 16; turn++) {
    const input = { text: `turn ${turn} ${"word ".repeat(150)}` };
    const { stream, script } = await earmark.callTool(user, "echo", input, { agent: "narrow", sessionId });
    expect(stream.last).toMatchObject(finished(1040));
    prompts.push(script.requests[0].body.messages);
  }
  for (const messages of prompts) {
    expect(messages.map(({ role }) => role).join(" ")).toMatch(/^(user assistant tool assistant )*user$/);
    expect(JSON.stringify(messages).length).toBeLessThan(4 * 4000);
  }
  expect(JSON.stringify(prompts[15])).not.toContain("turn 0 ");
  expect(JSON.stringify(prompts[15])).toContain("turn 14 ");
  expect(await user.list(`/v1/sessions/${sessionId}/messages`, "messages")).toHaveLength(16 * 4);
});

test("a result of 6 MB reaches the model as a capped part with a note, and the Vault whole", async () => {
  const user = await earmark.account();
  const whole = `start ${"é".repeat(3_000_000)} end`;
  tools.on("big", () => ({ result: whole }));
  const { stream, told } = await earmark.callTool(user, "big");
  const [{ vaultFileId }] = stream.all("vault_file");

  expect(stream.last).toMatchObject(finished(1040));
  expect(told.length).toBeLessThan(128_000);
  expect(told).toContain("start");
  expect(told).toContain(vaultFileId);
  const { bytes } = await user.get(`/v1/vault/files/${vaultFileId}/content`);
  expect(bytes.includes(whole)).toBe(true);
  await expectSessionToGoOn(user, stream.turnId);
});

describe("what a provider wants back comes back unchanged within the turn", () => {
  test("Anthropic's thinking blocks, which a later turn leaves out", async () => {
    const user = await earmark.account();
    const block = (index, content_block, ...deltas) => [
      frame("content_block_start", { index, content_block }),
      ...deltas.map((delta) => frame("content_block_delta", { index, delta })),
      frame("content_block_stop", { index }),
    ];
    const thought = { type: "thinking", thinking: "Let me look.", signature: "c2ln" };
    const redacted = { type: "redacted_thinking", data: "b3BhcXVl" };
    const deltas = [
      { type: "thinking_delta", thinking: thought.thinking },
      { type: "signature_delta", signature: thought.signature },
    ];
    const raw = [
      frame("message_start", { message: { usage: { input_tokens: 10, output_tokens: 1 } } }),
      ...block(0, { type: "thinking", thinking: "", signature: "" }, ...deltas),
      ...block(1, redacted),
      ...block(2, { type: "tool_use", id: "toolu_1", name: "echo", input: {} }),
      frame("message_delta", { delta: { stop_reason: "tool_use" }, usage: { output_tokens: 5 } }),
      frame("message_stop"),
    ];
    const [script, later] = [provider.script({ raw }), provider.script()];
    const { text, last } = await user.run({ agent: "claude", message: script.message });
    await user.run({ agent: "claude", sessionId: last.sessionId, message: later.message });

    const [first, second] = script.requests.map(({ body }) => body);
    expect(second.messages[1].content).toEqual([thought, redacted, expect.objectContaining({ type: "tool_use" })]);
    expect([second.system, second.tools]).toEqual([first.system, first.tools]);
    expect(text).toBe("Hello, world.");
    expect(JSON.stringify(later.requests[0].body)).not.toContain("thinking");
  });

  test("Gemini's extra_content on a call", async () => {
    const extra_content = { google: { thought_signature: "c2ln" } };
    const call = { id: "a", type: "function", function: { name: "echo", arguments: "{}" }, extra_content };
    const script = provider.script({ raw: [chunk({ tool_calls: [call] }), openai.end("stop")] });
    await (await earmark.account()).run(script.message);
    expect(script.requests[1].body.messages[2].tool_calls).toMatchObject([{ extra_content }]);
  });
});
