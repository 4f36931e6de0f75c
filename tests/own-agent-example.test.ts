import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { afterAll, beforeAll, expect, test } from "vitest";
import { examplesIn, PYTHON, python, ROOT } from "./clients/python.ts";
import { Client, earmarkForFile, earmarkForTest, freePort, Gate, type Json, merge, Process } from "./support/vitest.ts";

const env = {
  OWN_AGENT_SECRET: `whsec_${btoa("a secret for the example's tests")}`,
  OWN_AGENT_PORT: `${await freePort()}`,
};
const agentUrl = `http://127.0.0.1:${env.OWN_AGENT_PORT}`;
const onFreePort = (toml: string) => parse(toml.replace(":9103", `:${env.OWN_AGENT_PORT}`));

const earmark = await earmarkForFile({
  env,
  config: ({ tools }) =>
    merge(onFreePort(readFileSync(join(ROOT, "examples/own-agent/earmark.toml"), "utf8")), {
      tools: {
        lookup: tools.config("lookup"),
        guarded: tools.config("guarded", { approval: true, permission: "guarded" }),
        dear: tools.config("dear", { price: "500" }),
      },
      agents: { default: { tools: ["lookup", "guarded", "dear"] } },
    }),
});
const agent = new Process(PYTHON, [join(ROOT, "examples/own-agent/agent.py")], { env });
beforeAll(() => agent.waitFor(() => agent.logs.includes("Uvicorn running")));
afterAll(() => agent.destroy());

const toolNames = ({ body }: Json): string[] => body.tools.map((tool: Json) => tool.function.name).sort();

test("the agent uses its own tool and Earmark's, and each model call and Earmark's tool are charged", async () => {
  const user = await earmark.account();
  const toolCalls = [
    { name: "days_between", arguments: { first: "2024-02-01", second: "2024-03-01" } },
    { name: "lookup", arguments: { q: "leap" } },
  ];
  const { message, requests } = earmark.provider.script({ toolCalls }, { text: ["29", " days."] });
  const stream = await user.run(message);
  expect(stream.last, agent.logs).toMatchObject({ type: "done", state: "completed", chargedMicros: "1040" });
  expect(stream.text).toBe("29 days.");
  expect(stream.all("tool_result")).toMatchObject([{ toolName: "lookup", result: { q: "leap" }, isError: false }]);
  expect(toolNames(requests[0])).toEqual(["days_between", "dear", "guarded", "lookup"]);
  const results = requests[1].body.messages.filter(({ role }: Json) => role === "tool");
  expect(results.map(({ content }: Json) => content)).toEqual(["29", expect.stringContaining("leap")]);
});

test("the text reaches the user while the model is still writing, and the next turn has the history", async () => {
  const [user, gate] = [await earmark.account(), new Gate()];
  const { message } = earmark.provider.script({ text: ["First", gate, " answer."] });
  const stream = await user.submit(message);
  await stream.event("text");
  gate.open();
  const next = earmark.provider.script();
  await user.run({ message: next.message, sessionId: (await stream.end()).last.sessionId });
  const contents = next.requests[0].body.messages.map(({ content }: Json) => content);
  expect(contents).toEqual(["Be brief.", message, "First answer.", next.message]);
});

test("attachments reach the model through the agent", async () => {
  const user = await earmark.account();
  const turn = await user.reserve();
  await user.upload(turn, 0, "notes.txt", "Some notes.");
  await user.upload(turn, 1, "dot.gif", Buffer.from("GIF89a\x01\0\x01\0\0\0\0;"));
  await user.upload(turn, 2, "paper.pdf", "%PDF-1.4\n%%EOF\n");
  const { message, requests } = earmark.provider.script();
  expect((await (await user.commit(turn, message)).end()).last, agent.logs).toMatchObject({ state: "completed" });
  const parts = requests[0].body.messages.at(-1).content;
  expect(parts.map(({ type }: Json) => type)).toEqual(expect.arrayContaining(["text", "image_url", "file"]));
  expect(requests[0].message).toContain("Some notes.");
});

test("a tool waits for the user's yes, and is not offered to a user without its permission", async () => {
  const user = await earmark.account();
  const stream = await user.submit(earmark.provider.script({ toolCalls: [{ name: "guarded" }] }).message);
  const { turnId, toolCallId } = await stream.event("approval_required");
  expect(earmark.tools.of(turnId)).toEqual([]);
  await user.approve(turnId, toolCallId);
  expect((await stream.end()).last).toMatchObject({ state: "completed", chargedMicros: "1040" });

  const { message, requests } = earmark.provider.script();
  await (await user.colleague({ permissions: [] })).run(message);
  expect(toolNames(requests[0])).not.toContain("guarded");
});

test("a billing block stops the agent", async () => {
  const user = await earmark.account();
  const { message, requests } = earmark.provider.script({ toolCalls: [{ name: "dear" }] });
  const stream = await user.run(message);
  expect(stream.last).toMatchObject({ type: "billing_required", reason: "insufficient_credits" });
  expect([requests.length, earmark.tools.of(stream.turnId)]).toEqual([1, []]);
});

test("the agent takes no turn that Earmark did not sign", async () => {
  const turn = { baseUrl: earmark.provider.url, token: "unsigned", instructions: "", messages: [] };
  expect((await new Client(agentUrl).post("/turn", turn)).status).toBe(401);
});

test("the guide's example hides a call, shows another and counts pages", async () => {
  const guide = "docs/guides/own-agent.md";
  const guided = await earmarkForTest({
    env,
    config: ({ tools }) =>
      merge(parse(examplesIn(guide, "toml")[0]), { agents: { default: { url: tools.url("turn") } } }),
  });
  const source = `import json, os\nturn = json.loads(os.environ["TURN"])\n${examplesIn(guide, "python")[0]}`;
  let failure: unknown;
  guided.tools.on("turn", async ({ raw }) => {
    failure = await python(source, { TURN: raw }).catch(String);
    return { text: " The end." };
  });
  const { message, requests } = guided.provider.script({ text: "A secret plan." }, { text: "An answer." });
  const stream = await (await guided.account()).run(message);
  expect([failure, stream.text, stream.last.chargedMicros]).toEqual(["", "An answer. The end.", "3040"]);
  expect(requests[1].body.messages[0].content).toBe("Follow this plan: A secret plan.");
});
