import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { expect, test } from "vitest";
import { readToEnd } from "../support/resuming.ts";
import { earmarkForFile, Gate, listen, merge, times, until } from "../support/vitest.ts";

const earmark = await earmarkForFile({
  serve: false,
  config: ({ tools }) => ({ tools: { pay: tools.config("pay") }, agents: { default: { tools: ["pay"] } } }),
});
const { provider, tools } = earmark;
const api = await earmark.prepareServer({ role: "api" });
const workers = await times(2, () => earmark.addServer({ role: "worker", args: ["--api", api.grpcUrl] }));
api.config = merge(api.config, { api: { workers: workers.map(({ grpcUrl }) => grpcUrl) } });
await api.start();
const gateways = await times(2, () =>
  earmark.addServer({ role: "gateway", config: { gateway: { api_url: api.grpcUrl } } }),
);

/** Enough turns that each worker has some, all in the middle of an answer. */
async function heldTurns() {
  const [user, gate] = [await earmark.account(), new Gate()];
  const steps = [{ text: ["One", gate, " two"], toolCalls: [{ name: "pay" }] }, { text: " three" }];
  const streams = await times(12, () => user.at(gateways[0]).submit(provider.script(...steps).message));
  await Promise.all(streams.map((stream) => stream.event("text")));
  return { user, gate, streams };
}

function expectWhole(streams) {
  for (const stream of streams) {
    expect([stream.text, stream.all("rewind"), tools.of(stream.turnId).length]).toEqual(["One two three", [], 1]);
    expect(stream.last).toMatchObject({ state: "completed", chargedMicros: "1040" });
  }
}

test.each(["SIGKILL", "SIGTERM"])("after %s of a worker its turns go on, with no text lost", async (signal) => {
  const { gate, streams } = await heldTurns();
  const exited = workers[0].kill(signal);
  if (signal === "SIGKILL") await exited;
  gate.open();
  expectWhole(await Promise.all(streams.map((stream) => stream.end())));
  await exited;
  await workers[0].start();
});

test("a frozen worker's turns go to another", async () => {
  const { gate, streams } = await heldTurns();
  workers[1].freeze();
  gate.open();
  expectWhole(await Promise.all(streams.map((stream) => stream.end())));
  workers[1].thaw();
});

test("when a gateway dies its readers resume through another", async () => {
  const { user, gate, streams } = await heldTurns();
  await gateways[0].kill();
  gate.open();
  expectWhole(await Promise.all(streams.map((stream) => readToEnd(stream, user.at(gateways[1])))));
  await gateways[0].start();
});

test("a gateway without its api answers 503, and recovers with it", async () => {
  const user = await earmark.account();
  await api.kill("SIGTERM");
  expect([(await user.run("Hello")).status, (await user.get("/readyz")).status]).toEqual([503, 503]);
  await api.start();
  await until(async () => (await user.run("Hello")).last?.state === "completed");
});

test.each(["/readyz", "/v1/turns"])("a gateway asked for %s leaves an api that is draining", async (path) => {
  const [leaving, user, gate] = [await earmark.addServer(), await earmark.account(), new Gate()];
  let target = leaving;
  const balancer = await listen(
    createServer((socket) =>
      pipeline(socket, connect(Number(new URL(target.grpcUrl).port), "127.0.0.1"), socket, () => {}),
    ),
  );
  const client = user.at(await earmark.addServer({ role: "gateway", config: { gateway: { api_url: balancer.url } } }));
  const stream = await client.submit(provider.script({ text: ["One", gate, " two"] }).message);
  await stream.event("text");

  target = api;
  const exited = leaving.kill("SIGTERM");
  await until(async () => (await user.at(leaving).get("/readyz")).status === 503);
  await until(async () => (await (path === "/readyz" ? client.get(path) : client.run("Hello"))).status === 200);
  expect((await client.run("Hello")).last.state).toBe("completed");

  gate.open();
  expect([(await stream.end()).text, await exited]).toEqual(["One two", 0]);
  await balancer.close();
});

test("the api's own worker is replaced when it dies in mid-turn", async () => {
  const server = await earmark.addServer();
  const gate = new Gate();
  const script = provider.script({ text: ["One", gate, " two"], toolCalls: [{ name: "pay" }] }, { text: " three" });
  const stream = await (await earmark.account()).at(server).submit(script.message);
  await stream.event("text");
  const [worker] = server.process.children();
  process.kill(worker, "SIGKILL");
  await until(() => !server.process.children().includes(worker));
  gate.open();
  expectWhole([await stream.end()]);
});
