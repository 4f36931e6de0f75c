// The AI SDK's own chat client, set up by the example in its guide.

import { randomUUID } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createElement } from "react";
import { renderToString } from "react-dom/server";
import { transformWithEsbuild } from "vite";
import { expect, test } from "vitest";
import { examplesIn } from "./clients/python.ts";
import { earmarkForFile, expectSpent, Gate, PNG, refusal, until } from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    tools: {
      lookup: tools.config("lookup"),
      slow: tools.config("slow", { approval: true }),
      guarded: tools.config("guarded", { approval: true }),
      broken: tools.config("broken"),
      dear: tools.config("dear", { price: "500" }),
    },
    agents: { default: { tools: ["lookup", "slow", "guarded", "broken", "dear", "vault_save"] } },
  }),
});
const { provider, tools } = earmark;
const guide = await importGuide();

/** From under node_modules, where its imports resolve. */
async function importGuide() {
  const [source] = examplesIn("docs/guides/ai-sdk.md", "jsx");
  const folder = join(import.meta.dirname, "node_modules/.cache");
  await mkdir(folder, { recursive: true });
  const { code } = await transformWithEsbuild(source, "guide.jsx", { jsx: "automatic" });
  await writeFile(join(folder, "ai-sdk-guide.mjs"), code);
  return import(join(folder, "ai-sdk-guide.mjs"));
}

async function open(options?) {
  const user = await earmark.account(options);
  const { token } = await earmark.admin.ok("POST", `${user.userPath}/tokens`);
  const page = guide.openChat(earmark.url, token);
  return { user, ...page, reload: () => guide.openChat(earmark.url, token, page.chat.id).chat };
}

const partsOf = (chat) => chat.lastMessage?.parts.filter(({ type }) => type !== "step-start") ?? [];
const textOf = (chat) =>
  chat.lastMessage?.role === "assistant"
    ? partsOf(chat)
        .map(({ text }) => text)
        .join("")
    : "";
const questions = (chat) => partsOf(chat).filter(({ state }) => state === "approval-requested");
const ended = (chat) => until(() => chat.error ?? (chat.status === "ready" && chat.lastMessage.metadata));

/** Returns once "One" is shown. The model says " two." when the gate opens. */
async function sendPaused(chat) {
  const gate = new Gate();
  const sent = chat.sendMessage({ text: provider.script({ text: ["One", gate, " two."] }).message });
  await until(() => textOf(chat) === "One");
  return { gate, sent };
}

test("text streams into one message, which is the turn, and the page shows it", async () => {
  const page = await open();
  const { gate, sent } = await sendPaused(page.chat);
  gate.open();
  await sent;
  expect([page.chat.status, partsOf(page.chat)]).toMatchObject(["ready", [{ text: "One two.", state: "done" }]]);
  expect(page.chat.lastMessage.metadata).toMatchObject({ state: "completed", chargedMicros: "20" });
  expect(await page.user.turn(page.chat.lastMessage.id)).toMatchObject({ chargedMicros: "20" });
  expect(renderToString(createElement(guide.Conversation, page))).toContain("<p>One two.</p>");
});

test("the model gets the stored history, whatever the browser says that it was", async () => {
  const { chat } = await open();
  await chat.sendMessage({ text: "First" });
  chat.messages = [chat.messages[0], { ...chat.messages[1], parts: [{ type: "text", text: "Made up" }] }];
  const { message, requests } = provider.script();
  await chat.sendMessage({ text: message });
  expect(requests[0].body.messages.slice(1).map(({ content }) => content)).toEqual(["First", "Hello, world.", message]);
});

test("the body may name the agent and cap the charge", async () => {
  const { chat } = await open();
  const { message, requests } = provider.script();
  await chat.sendMessage({ text: message }, { body: { agent: "claude", theme: "dark" } });
  expect(requests[0].dialect).toBe("anthropic");
  await chat.sendMessage({ text: "Hi" }, { body: { maxChargeMicros: 1 } });
  expect(JSON.parse(chat.error.message).reason).toBe("turn_limit_reached");
});

test("tool calls, their failures and their files are parts", async () => {
  const { chat, user } = await open();
  tools.on("broken", (_, response) => void response.writeHead(500).end());
  const { message } = provider.script(
    { text: "Looking.", toolCalls: [{ name: "lookup", arguments: { q: "a" } }] },
    { toolCalls: [{ name: "broken" }] },
    { toolCalls: [{ name: "vault_save", arguments: { name: "note.txt", content: "Kept" } }] },
    { text: "Done." },
  );
  await chat.sendMessage({ text: message });
  expect(partsOf(chat)).toMatchObject([
    { type: "text", text: "Looking." },
    { type: "tool-lookup", state: "output-available", input: { q: "a" }, output: { q: "a" } },
    { type: "tool-broken", state: "output-error", errorText: expect.stringMatching(/\w/) },
    { type: "tool-vault_save", state: "output-available" },
    { type: "file", mediaType: expect.stringContaining("text/plain") },
    { type: "data-vault-file", data: { name: "note.txt" } },
    { type: "text", text: "Done." },
  ]);
  expect((await user.get(partsOf(chat)[4].url.replace(earmark.url, ""))).body).toBe("Kept");
});

test("an attached image reaches the model", async () => {
  const { chat } = await open();
  const { message, requests } = provider.script();
  const url = `data:image/png;base64,${PNG.toString("base64")}`;
  await chat.sendMessage({ text: message, files: [{ type: "file", mediaType: "image/png", filename: "a.png", url }] });
  expect(requests[0].body.messages.at(-1).content).toContainEqual({ type: "image_url", image_url: { url } });
});

test("parallel calls wait for a yes or a no each, and the same message goes on", async () => {
  const { chat, user } = await open();
  const toolCalls = ["yes", "no"].map((say) => ({ name: "guarded", arguments: { say } }));
  const script = provider.script({ text: "May I?", toolCalls: [...toolCalls, { name: "lookup" }] }, { text: " Done." });
  await chat.sendMessage({ text: script.message });
  while (!chat.lastMessage.metadata) {
    expect(chat.error).toBeUndefined();
    for (const { approval, input } of questions(chat)) {
      await chat.addToolApprovalResponse({ id: approval.id, approved: input.say === "yes" });
    }
    await until(() => chat.error ?? (chat.status === "ready" && (chat.lastMessage.metadata ?? questions(chat)[0])));
  }
  const stateOf = (say) => partsOf(chat).find(({ input }) => input?.say === say).state;
  expect([stateOf("yes"), stateOf("no")]).toEqual(["output-available", "output-denied"]);
  expect([chat.messages.length, partsOf(chat).length, textOf(chat)]).toEqual([2, 5, "May I? Done."]);
  await expectSpent(user, 2040);
});

test("a reload asks an open question again, and not one that has been answered", async () => {
  const { chat, reload } = await open();
  const gate = new Gate();
  tools.on("slow", () => gate.pass().then(() => ({ result: "At last" })));
  await chat.sendMessage({ text: provider.script({ toolCalls: [{ name: "slow" }] }).message });

  const second = reload();
  await second.resumeStream();
  await second.addToolApprovalResponse({ id: questions(second)[0].approval.id, approved: true });
  await gate.reached();

  const third = reload();
  const resumed = third.resumeStream();
  await until(() => partsOf(third).length > 0);
  gate.open();
  await Promise.all([resumed, ended(second)]);
  for (const page of [second, third]) {
    expect(partsOf(page)).toMatchObject([{ output: "At last" }, { text: "Hello, world." }]);
  }
});

test("hanging up does not cancel, and a resume doubles nothing", async () => {
  const { chat, user } = await open();
  await chat.resumeStream();
  expect([chat.messages, chat.error]).toEqual([[], undefined]);

  const { gate } = await sendPaused(chat);
  await chat.stop();
  const resumed = chat.resumeStream();
  await until(() => chat.status === "streaming");
  gate.open();
  await resumed;
  expect([chat.messages.length, textOf(chat)]).toEqual([2, "One two."]);
  await expectSpent(user, 20);
});

test("stop cancels the turn, and only its own user's", async () => {
  const { chat, stop, user } = await open();
  const { sent } = await sendPaused(chat);
  for (const other of [await user.colleague(), await earmark.account()]) {
    expect((await other.get(`/v1/ai-sdk/chat/${chat.id}/stream`)).status).toBe(204);
    expect((await other.post(`/v1/ai-sdk/chat/${chat.id}/stop`)).status).toBe(204);
  }
  expect((await stop()).status).toBe(200);
  await sent;
  expect([chat.status, textOf(chat), chat.lastMessage.metadata.state]).toEqual(["ready", "One", "cancelled"]);
  expect((await stop()).status).toBe(204);
});

test("a new message cancels the running turn", async () => {
  const { chat, user } = await open();
  await sendPaused(chat);
  await chat.stop();
  await chat.sendMessage({ text: "Never mind" });
  expect([chat.error, textOf(chat)]).toEqual([undefined, "Hello, world."]);
  expect(await user.list("/v1/turns", "turns")).toMatchObject([{ state: "completed" }, { state: "cancelled" }]);
});

test.each([
  ["text", []],
  ["a file", [{ type: "file", filename: "a.txt", url: "data:text/plain,A" }]],
])("a request with %s that arrives twice is one turn, and a regenerated one is another", async (_, files) => {
  const [user, id] = [await earmark.account(), randomUUID()];
  const message = { id: "first", role: "user", parts: [...files, { type: "text", text: "Hi" }] };
  const send = (trigger) => user.ok("POST", "/v1/ai-sdk/chat", { id, message, trigger });
  for (const _ of [1, 2]) expect(await send("submit-message")).toContain(`"sessionId":"${id}"`);
  await expectSpent(user, 20);
  await send("regenerate-message");
  await expectSpent(user, 40);
});

test("a billing block reaches onError as the envelope, and the message is sent again after a top-up", async () => {
  const { chat, user } = await open({ credits: 0 });
  const envelope = { reason: "insufficient_credits", requiredAction: "top_up_credits" };
  await chat.sendMessage({ text: provider.script({ text: "Paid.", toolCalls: [{ name: "dear" }] }).message });
  expect(JSON.parse(chat.error.message)).toMatchObject({ ...envelope, billingAuthorized: false });

  await user.credit(1_000_000);
  await chat.regenerate();
  expect(JSON.parse(chat.error.message)).toMatchObject({ ...envelope, billingAuthorized: true });
  expect([textOf(chat), partsOf(chat).at(-1)]).toMatchObject([
    "Paid.",
    { type: "data-billing-required", data: envelope },
  ]);
});

test("a failed turn is an error, and keeps its text", async () => {
  const { chat } = await open();
  await chat.sendMessage({ text: provider.script({ text: "Half", cut: true }).message });
  expect([textOf(chat), JSON.parse(chat.error.message).error.code]).toEqual(["Half", "provider_error"]);
});

test.each([
  [{ messages: [] }, "`id`"],
  [{ id: "a", messages: [] }, "last one"],
  [{ id: "a", messages: [{ role: "assistant", parts: [] }] }, "last one"],
  [{ id: "a", messages: [{ role: "user", content: "Hi" }] }, "parts"],
  [{ id: "a", messages: [{ role: "user", parts: [{ type: "file", url: provider.url }] }] }, "data: URL"],
])("the body %j is refused by its cause", async (body, cause) => {
  expect(await (await earmark.account()).post("/v1/ai-sdk/chat", body)).toMatchObject(
    refusal(400, "invalid_argument", cause),
  );
});
