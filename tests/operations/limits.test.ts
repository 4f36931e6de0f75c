import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { agentNode, saveAutomation, toolNode } from "../support/runs.ts";
import { earmarkForFile, expectTooMany, Gate, times } from "../support/vitest.ts";

const limits = { message_bytes: 20_000, upload_bytes: 50_000, files_per_turn: 3, open_turns: 5, running_turns: 3 };
const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    limits,
    tools: { echo: tools.config("echo") },
    agents: { claude: { tools: ["echo"] } },
    models: { claude: { max_output_tokens: 4_000_000, context_tokens: 8_000_000 } },
  }),
});
const { provider } = earmark;

function hold(user, count, gate) {
  return times(count, () => user.submit(provider.script({ text: ["Hi", gate] }).message));
}

async function send(server, request) {
  const socket = connect(new URL(server.url).port, "127.0.0.1");
  await once(socket, "connect");
  socket.write(request);
  return socket;
}

const head = (line, { key }, length) =>
  `${line} HTTP/1.1\r\nhost: earmark\r\nconnection: close\r\nauthorization: Bearer ${key}\r\ncontent-length: ${length}\r\n`;

test("a message may be as large as the limit, over HTTP and gRPC, and no larger", async () => {
  const user = await earmark.account();
  const [fits, over] = ["é".repeat(10_000), `${"é".repeat(10_000)}!`];
  expect((await user.run(fits)).last.state).toBe("completed");
  expect(await user.run(over)).toMatchObject({ status: 413, body: { error: { code: "too_large" } } });
  const { detail } = await earmark.grpc(user.key).failure("TurnService/SubmitTurn", { message: over });
  expect(detail.code).toBe("ERROR_CODE_TOO_LARGE");
  expect(await user.balance()).toMatchObject({ balance: 10_000_000 - 20, held: 0 });
});

test("an oversized body or upload is refused from its head, before it is sent", async () => {
  const user = await earmark.account();
  const { turnId, idempotencyKey } = await user.reserve();
  for (const line of ["POST /v1/turns", `PUT /v1/turns/${turnId}/uploads/0?name=a.txt`]) {
    const socket = await send(earmark.server, `${head(line, user, 2 ** 32)}idempotency-key: ${idempotencyKey}\r\n\r\n`);
    expect(`${await once(socket, "data")}`).toMatch(/^HTTP\/1.1 413/);
    socket.destroy();
  }
});

test("uploads are limited in size and number", async () => {
  const user = await earmark.account();
  const turn = await user.reserve();
  const upload = async (index, size) => (await user.upload(turn, index, "a.txt", "a".repeat(size))).status;
  expect([await upload(0, 50_001), await upload(0, 50_000), await upload(2, 1)]).toEqual([413, 200, 200]);
  expect(await upload(3, 1)).toBe(413);
});

test("deep JSON is refused, and shallow JSON is not", async () => {
  const user = await earmark.account();
  const path = `/v1/automations/${await saveAutomation(user, [toolNode("a", "echo")])}/runs`;
  const nested = (depth) => `${"[".repeat(depth)}${"]".repeat(depth)}`;
  const start = async (depth) =>
    (await user.post(path, `{"idempotencyKey":"${depth}","input":${nested(depth)}}`)).status;
  expect(await start(32)).toBe(200);
  expect(await start(9000)).toBeOneOf([400, 413]);
  const request = { automationId: path.split("/")[3], idempotencyKey: "grpc", input: { text: nested(9000) } };
  expect((await earmark.grpc(user.key).failure("AutomationService/StartRun", request)).status).toBeOneOf([
    "InvalidArgument",
    "OutOfRange",
  ]);
});

test("open turns are limited for each account, and an ended one makes room", async () => {
  const user = await earmark.account();
  const replies = await times(8, () => user.post("/v1/turns"));
  const [open, refused] = [200, 429].map((status) => replies.filter((reply) => reply.status === status));
  expect([open.length, refused.length]).toEqual([5, 3]);
  expectTooMany(await (await user.colleague()).run("Hello"));
  expect((await (await earmark.account()).run("Hello")).status).toBe(200);
  expect((await user.post("/v1/turns", { turnId: open[0].body.turnId })).status).toBe(200);
  await user.cancel(open[0].body.turnId);
  expect((await user.run("Hello")).last.state).toBe("completed");
});

test("running turns are limited for each account, and a refused message can be sent again", async () => {
  const [user, gate] = [await earmark.account(), new Gate()];
  const streams = await hold(user, 3, gate);
  const turn = await user.reserve();
  expectTooMany(await user.run("Hello"));
  expectTooMany(await user.commit(turn, "Hello"));
  gate.open();
  await Promise.all(streams.map((stream) => stream.end()));
  expect((await (await user.commit(turn, "Hello")).end()).last.state).toBe("completed");
});

test("an automation wider than the running limit waits its turn", async () => {
  const user = await earmark.account();
  const nodes = Array.from({ length: 10 }, (_, index) => agentNode(`n${index}`, "Hello"));
  const path = `/v1/automations/${await saveAutomation(user, nodes)}/runs`;
  const { runId } = await user.ok("POST", path, { idempotencyKey: "key" });
  await expect.poll(() => user.ok("GET", `/v1/runs/${runId}`)).toMatchObject({ state: "completed" });
});

test("a request that is not sent in time is dropped", async () => {
  const replica = await earmark.addServer({ config: { gateway: { request_timeout: "1s" } } });
  const user = await earmark.account();
  const { turnId, idempotencyKey } = await user.reserve();
  const upload = `${head(`PUT /v1/turns/${turnId}/uploads/0?name=a.txt`, user, 10)}idempotency-key: ${idempotencyKey}`;
  const starts = ["", "POST /v1/turns HT", `${head("POST /v1/turns", user, 10)}\r\n{`, `${upload}\r\n\r\nhalf`];
  const replies = await Promise.all(starts.map(async (start) => text(await send(replica, start))));
  expect(replies.slice(2)).toEqual([expect.stringMatching(/^HTTP\/1.1 408/), expect.stringMatching(/^HTTP\/1.1 408/)]);
});

test("a reader that stops reading holds up neither the turn nor another reader, and loses nothing", async () => {
  const user = await earmark.account({ credits: 100_000_000 });
  const gate = new Gate();
  // More than the sockets' buffers can take.
  const pieces = Array.from({ length: 200 }, (_, index) => `${index}`.padEnd(50_000, "."));
  const { message } = provider.script({ text: ["Start", gate, ...pieces] });
  const quick = await user.submit({ message, agent: "claude" });
  const { turnId } = await quick.event("text");
  const slow = await user.fetch("GET", `/v1/turns/${turnId}/events`);
  gate.open();
  expect((await quick.end()).last.state).toBe("completed");
  expect((await (await earmark.account()).run("Hello")).last.state).toBe("completed");

  const events = [...(await slow.text()).matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
  expect(events.map(({ content }) => content ?? "").join("") === `Start${pieces.join("")}`).toBe(true);
  expect(events.at(-1).type).toBe("done");
});
