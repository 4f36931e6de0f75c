// The official Python package against the OpenAI-compatible endpoint.

import { expect, test } from "vitest";
import { python } from "./clients/python.ts";
import { type Client, earmarkForFile, Gate } from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({ tools: { lookup: tools.config("lookup") }, agents: { default: { tools: ["lookup"] } } }),
});

/** The program has `client` and `messages`, and its `result` comes back. Replies must fit the package's own types. */
async function openai(user: Client, source: string, MESSAGE = "Hi") {
  const program = `
import json, os, openai
client = openai.OpenAI(_strict_response_validation=True)
messages = [{"role": "user", "content": os.environ["MESSAGE"]}]
${source}
print(json.dumps(result, default=lambda model: model.to_dict()))`;
  return JSON.parse(await python(program, { OPENAI_BASE_URL: `${user.url}/v1`, OPENAI_API_KEY: user.key, MESSAGE }));
}

const refusal = (model: string) => `
try:
    client.chat.completions.create(model="${model}", messages=messages)
except openai.APIStatusError as error:
    result = {"kind": type(error).__name__, "status": error.status_code, "code": error.code, "message": error.message}`;

test("the models are the agents", async () => {
  const ids = await openai(await earmark.account(), "result = sorted(model.id for model in client.models.list())");
  expect(ids).toEqual(["claude", "default"]);
});

test("a completion is one charged turn, with the caller's history and the agent's tools", async () => {
  const user = await earmark.account();
  const { message, requests } = earmark.provider.script({ toolCalls: [{ name: "lookup" }] }, { text: "你好 🙂" });
  const source = `
earlier = [{"role": "user", "content": [{"type": "text", "text": "Before"}]}, {"role": "assistant", "content": "Yes"}]
result = client.chat.completions.create(model="default", messages=earlier + messages)`;
  expect(await openai(user, source, message)).toMatchObject({
    choices: [{ message: { role: "assistant", content: "你好 🙂" }, finish_reason: "stop" }],
    usage: { prompt_tokens: 20, completion_tokens: 10, total_tokens: 30 },
  });
  expect(requests[0].body.messages.slice(1)).toMatchObject([
    { content: "Before" },
    { content: "Yes" },
    { content: message },
  ]);
  expect(await user.charges()).toMatchObject([{ amountMicros: "-1040" }]);
});

test("the streaming helper assembles the answer and its usage", async () => {
  const source = `
with client.chat.completions.stream(model="claude", messages=messages, stream_options={"include_usage": True}) as stream:
    result = stream.get_final_completion()`;
  expect(await openai(await earmark.account(), source)).toMatchObject({
    choices: [{ message: { content: "Hello, world." }, finish_reason: "stop" }],
    usage: { prompt_tokens: 10, completion_tokens: 5 },
  });
});

test("closing a stream cancels its turn", async () => {
  const user = await earmark.account();
  const source = `
with client.chat.completions.create(model="default", messages=messages, stream=True) as stream:
    result = next(text for chunk in stream if (text := chunk.choices[0].delta.content))`;
  expect(await openai(user, source, earmark.provider.script({ text: ["Once", new Gate()] }).message)).toBe("Once");
  await expect.poll(() => user.list("/v1/turns", "turns")).toMatchObject([{ state: "cancelled" }]);
});

test("a stream that fails raises, and does not pass for a whole answer", async () => {
  const source = `
try:
    list(client.chat.completions.create(model="default", messages=messages, stream=True))
except openai.APIError as error:
    result = error.code`;
  const { message } = earmark.provider.script({ text: "Half", cut: true });
  expect(await openai(await earmark.account(), source, message)).toBe("provider_error");
});

test("the package's own retries do not run a failed turn's paid steps again", async () => {
  const user = await earmark.account();
  const { message } = earmark.provider.script({ toolCalls: [{ name: "lookup" }] }, { status: 400 });
  expect(await openai(user, refusal("default"), message)).toMatchObject({ status: 502 });
  expect(await user.charges()).toMatchObject([{ amountMicros: "-1020" }]);
});

test("refusals are the package's own errors, and name the cause", async () => {
  const blocked = await openai(await earmark.account({ credits: 0 }), refusal("default"));
  expect(blocked).toMatchObject({ status: 402, code: "insufficient_credits" });
  expect(await openai(earmark.client("not-a-key"), refusal("default"))).toMatchObject({ kind: "AuthenticationError" });
  expect((await openai(await earmark.account(), refusal("nobody"))).message).toContain("nobody");
});
