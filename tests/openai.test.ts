// The official npm package against the OpenAI-compatible endpoint.

import OpenAI from "openai";
import { expect, test } from "vitest";
import { examplesIn } from "./clients/python.ts";
import { earmarkForFile, expectSpent, Gate, PDF, PNG, run, ZIP } from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    tools: { dear: tools.config("dear", { price: "500" }), guarded: tools.config("guarded", { approval: true }) },
    agents: { default: { tools: ["dear", "guarded"] } },
  }),
});
const { provider } = earmark;

const client = ({ url, key }) => new OpenAI({ baseURL: `${url}/v1`, apiKey: key });
const asking = (content, more = {}) => ({ model: "default", messages: [{ role: "user", content }], ...more });
const ask = (user, content, more?, options?) => client(user).chat.completions.create(asking(content, more), options);
const image = (data) => ({ type: "image_url", image_url: { url: `data:image/png;base64,${data.toString("base64")}` } });
const turnsOf = (user) => user.list("/v1/turns", "turns");

test("the models are the agents", async () => {
  const { data } = await client(await earmark.account()).models.list();
  expect(data.map(({ id }) => id).sort()).toEqual(["claude", "default"]);
});

test("a completion is one turn, whose usage counts cached tokens as OpenAI does", async () => {
  const user = await earmark.account();
  const { message } = provider.script({ text: ["你好", " 🙂"], usage: { input: 200, cached: 800, output: 5 } });
  const { data, response } = await ask(user, message).withResponse();
  expect(data).toMatchObject({
    object: "chat.completion",
    model: "default",
    choices: [{ message: { role: "assistant", content: "你好 🙂" }, finish_reason: "stop" }],
    usage: { prompt_tokens: 1000, total_tokens: 1005, prompt_tokens_details: { cached_tokens: 800 } },
  });
  expect(await user.turn(response.headers.get("x-earmark-turn-id"))).toMatchObject({ chargedMicros: "290" });
  await expectSpent(user, 290);
});

test("text streams as it is written, and usage comes last", async () => {
  const gate = new Gate();
  const { message } = provider.script({ text: ["One", gate, ' "two"\n'] });
  const request = asking(message, { stream_options: { include_usage: true } });
  const stream = client(await earmark.account()).chat.completions.stream(request);
  stream.on("content", gate.open);
  expect(await stream.finalChatCompletion()).toMatchObject({
    choices: [{ message: { content: 'One "two"\n' }, finish_reason: "stop" }],
    usage: { prompt_tokens: 10, completion_tokens: 5 },
  });
});

test("the history and the output cap reach the model", async () => {
  const { message, requests } = provider.script({ text: "Cut", finish: "length" });
  const messages = [
    { role: "developer", content: "Speak French." },
    { role: "user", content: [{ type: "text", text: "Before" }] },
    { role: "assistant", content: "Oui", refusal: null, tool_calls: null },
    { role: "user", content: message },
  ];
  const { choices } = await ask(await earmark.account(), "", { messages, max_completion_tokens: 77 });
  expect([choices[0].finish_reason, requests[0].maxTokens]).toEqual(["length", 77]);
  const prompt = requests[0].body.messages.map(({ content }) => content).join("|");
  expect(prompt).toMatch(new RegExp(`Be brief.*Speak French.*Before\\|Oui\\|${message}$`, "s"));
});

test("a file larger than a message may be is taken", async () => {
  const user = await earmark.account();
  const answer = await ask(user, [image(Buffer.concat([PNG, Buffer.alloc(6 << 20)]))]);
  expect(answer.choices[0].finish_reason).toBe("stop");
});

test("images and files become the turn's uploads, and an earlier image is still seen", async () => {
  const user = await earmark.account();
  const { message, requests } = provider.script({ text: "First" }, { text: "Second" });
  const file_data = `data:application/pdf;base64,${PDF.toString("base64")}`;
  const content = [
    { type: "text", text: message },
    image(PNG),
    { type: "file", file: { filename: "a.pdf", file_data } },
  ];
  await ask(user, content);
  expect(requests[0].body.messages.at(-1).content).toEqual(expect.arrayContaining(content));
  const [{ turnId }] = await turnsOf(user);
  expect((await user.audit(turnId)).filter(({ kind }) => kind === "attachment")).toHaveLength(2);

  const earlier = [
    { role: "user", content },
    { role: "assistant", content: "First" },
  ];
  await ask(user, "", { messages: [...earlier, { role: "user", content: message }] });
  expect(requests[1].body.messages[1].content).toContain("file 1 of those that come with the last message");
  expect(requests[1].body.messages[3].content).toContainEqual(image(PNG));
});

test("a file that the model cannot read leaves nothing held", async () => {
  const user = await earmark.account();
  await expect(ask(user, [image(ZIP)])).rejects.toMatchObject({ status: 415, code: "unsupported_media_type" });
  await expectSpent(user, 0);
});

test.each([true, false])("hanging up cancels, with stream: %s", async (stream) => {
  const [user, gate, caller] = [await earmark.account(), new Gate(), new AbortController()];
  const { message, requests } = provider.script({ text: ["One", gate] });
  const reply = ask(user, message, { stream }, { signal: caller.signal }).catch(() => {});
  await gate.reached();
  caller.abort();
  await reply;
  await expect.poll(() => turnsOf(user)).toMatchObject([{ state: "cancelled", heldMicros: "0" }]);
  await expect.poll(() => requests[0].closed).toBe(true);
});

test("a turn that is cancelled elsewhere does not pass for a whole answer, and is not sent again", async () => {
  const [user, gate] = [await earmark.account(), new Gate()];
  const reply = ask(user, provider.script({ text: ["One", gate] }).message).catch((error) => error);
  await gate.reached();
  await user.cancel((await turnsOf(user))[0].turnId);
  expect(await reply).toMatchObject({ status: 409, code: "invalid_state" });
  expect(await turnsOf(user)).toHaveLength(1);
});

test("a tool that needs approval is declined, and the turn goes on", async () => {
  const user = await earmark.account();
  const { choices } = await ask(user, provider.script({ toolCalls: [{ name: "guarded" }] }, { text: "No." }).message);
  expect([choices[0].message.content, earmark.tools.requests]).toEqual(["No.", []]);
  await expectSpent(user, 40);
});

test("a billing block is the same error before the turn, in its stream, and in place of its answer", async () => {
  const error = { reason: "insufficient_credits", requiredAction: "top_up_credits" };
  const block = { type: "billing_required", code: "insufficient_credits", error };
  await expect(ask(await earmark.account({ credits: 0 }), "Hi")).rejects.toMatchObject({ ...block, status: 402 });

  const user = await earmark.account();
  const dear = () => provider.script({ text: "Let me see.", toolCalls: [{ name: "dear" }] }).message;
  await expect(client(user).chat.completions.stream(asking(dear())).done()).rejects.toMatchObject(block);
  const partial = { ...error, partialContent: "Let me see." };
  await expect(ask(user, dear())).rejects.toMatchObject({ ...block, status: 402, error: partial });
});

test.each([
  [{ messages: [] }, "last one"],
  [{ messages: [{ role: "assistant", content: "Hi" }] }, "last one"],
  [{ messages: [{ role: "wizard", content: "Hi" }] }, "messages[0].role"],
  [asking([{ type: "input_audio" }]), "messages[0].content"],
  [asking([{ type: "image_url", image_url: { url: `${provider.url}/a.png` } }]), "data: URL"],
  [{ tools: [{ type: "function", function: { name: "mine" } }] }, "tools"],
  [{ response_format: { type: "json_object" } }, "response_format"],
  [{ n: 2 }, "n:"],
  [{ model: "nobody" }, "nobody"],
])("a request with %j is refused by its cause", async (more, cause) => {
  const user = await earmark.account();
  await expect(ask(user, "Hi", more)).rejects.toMatchObject({ status: 400, message: expect.stringContaining(cause) });
  await expectSpent(user, 0);
});

test.each([
  [1_000_000, /^Hello, world\.$/],
  [0, /^insufficient_credits: see http.*top_up_credits/],
])("the guide's example runs with %i micros", async (credits, output) => {
  const { url, key } = await earmark.account({ credits });
  const [example] = examplesIn("docs/guides/openai.md", "js");
  const options = { cwd: import.meta.dirname, env: { EARMARK_URL: url, EARMARK_API_KEY: key } };
  const { stdout, stderr } = await run(process.execPath, ["--input-type=module", "-e", example], options);
  expect(stdout, stderr).toMatch(output);
});
