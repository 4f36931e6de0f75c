import { randomBytes } from "node:crypto";
import { createServer } from "node:http2";
import { buffer } from "node:stream/consumers";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { expect, test } from "vitest";
import { earmarkForTest, freePort, listen, type Options, SECRETS, until } from "./support/vitest.ts";

const PRIVATE = "a-private-matter";

const withTool: Options["config"] = ({ tools }) => ({
  tools: { lookup: tools.config("lookup") },
  agents: { default: { tools: ["lookup"] } },
});

/** The length-delimited values of a protobuf message at a path of field numbers. */
function fields(message: Uint8Array, ...[wanted, ...deeper]: number[]): Buffer[] {
  const [reader, found] = [new BinaryReader(message), [] as Buffer[]];
  while (reader.pos < reader.len) {
    const [field, type] = reader.tag();
    if (field === wanted && type === WireType.LengthDelimited) found.push(Buffer.from(reader.bytes()));
    else reader.skip(type);
  }
  return deeper.length > 0 ? found.flatMap((inner) => fields(inner, ...deeper)) : found;
}

/** The spans of OTLP's ExportTraceServiceRequest. */
function spans(request: Buffer) {
  return fields(request, 1).flatMap((group) => {
    const attribute = fields(group, 1, 1).find((pair) => `${fields(pair, 1)}` === "service.name")!;
    return fields(group, 2, 2).map((span) => {
      const [trace, id, parent] = [1, 2, 4].map((field) => fields(span, field)[0]?.toString("hex"));
      return { service: `${fields(attribute, 2, 1)}`, name: `${fields(span, 5)}`, trace, id, parent };
    });
  });
}

test("logs are JSON, have nothing for a good turn, and hold no secret and no text", async () => {
  const earmark = await earmarkForTest({ config: withTool });
  const user = await earmark.account();
  await until(() => earmark.server.logs.includes('"role":"worker"'));
  const before = earmark.server.logs;
  await earmark.callTool(user, "lookup", { q: PRIVATE });
  await user.post(
    "/mcp",
    { jsonrpc: "2.0", id: 1, method: PRIVATE },
    { accept: "application/json, text/event-stream" },
  );
  expect(earmark.server.logs).toBe(before);

  const refusal = { status: 401, error: { message: `Wrong key ${SECRETS.PROVIDER_KEY} for "${PRIVATE}"` } };
  await user.run(`${PRIVATE} ${earmark.provider.script(refusal).message}`);
  await user.run(earmark.provider.script({ text: PRIVATE, cut: true }).message);
  earmark.tools.on("lookup", (_request, response) => void response.writeHead(500).end(PRIVATE));
  await earmark.callTool(user, "lookup", { q: PRIVATE });
  await user.post("/v1/turns", `{"message": "${PRIVATE}`);
  await earmark.client(`${user.key}x`).get("/v1/me");
  await earmark.server.kill("SIGTERM");

  const { logs } = earmark.server;
  const lines = logs
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  for (const line of lines)
    expect(Object.keys(line)).toEqual(expect.arrayContaining(["timestamp", "level", "message"]));
  expect(lines.some(({ level }) => level === "WARN" || level === "ERROR")).toBe(true);
  for (const secret of [PRIVATE, user.key!, ...Object.values(SECRETS)]) expect(logs).not.toContain(secret);
});

test("metrics are served on a port of their own", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const earmark = await earmarkForTest({ config: { telemetry: { metrics_listen: address } } });
  const user = await earmark.account();
  for (const message of ["One", "Two"]) await user.run(message);
  const scrape = async () => (await fetch(`http://${address}/metrics`)).text();
  await expect.poll(scrape).toMatch(/^earmark_charged_micros_total 40$/m);
  expect(await scrape()).toMatch(/^earmark_turns_total{state="\w*completed"} 2$/im);
  expect((await user.get("/metrics")).body).not.toContain("earmark_turns_total");
});

test("a turn is one trace across the three roles, sent before they exit", async () => {
  const exported: Buffer[] = [];
  const collector = await listen(
    createServer(async (request, response) => {
      exported.push((await buffer(request)).subarray(5));
      response.writeHead(200, { "content-type": "application/grpc" }).addTrailers({ "grpc-status": "0" });
      response.end(Buffer.alloc(5));
    }),
  );
  const earmark = await earmarkForTest({ config: withTool, serve: false });
  earmark.defer(() => collector.close());
  const [telemetry, listenOn] = [{ otlp_url: collector.url }, `127.0.0.1:${await freePort()}`];
  const worker = await earmark.addServer({
    role: "worker",
    args: ["--api", `http://${listenOn}`, "--otlp-url", `http://localhost:${collector.port}`],
  });
  const api = await earmark.addServer({
    role: "api",
    config: { telemetry, api: { listen: listenOn, workers: [worker.grpcUrl] } },
  });
  const gateway = await earmark.addServer({
    role: "gateway",
    config: { telemetry, gateway: { api_url: api.grpcUrl } },
  });

  const [user, trace, caller] = [await earmark.account(), randomBytes(16).toString("hex"), "00f067aa0ba902b7"];
  const { message } = earmark.provider.script(
    { toolCalls: [{ name: "lookup", arguments: { q: PRIVATE } }] },
    { text: PRIVATE },
  );
  const stream = await user.stream(
    "POST",
    "/v1/turns",
    { message: `${PRIVATE} ${message}` },
    { traceparent: `00-${trace}-${caller}-01` },
  );
  expect((await stream.end()).last.state).toBe("completed");
  for (const server of [gateway, api, worker]) expect(await server.kill("SIGTERM")).toBe(0);

  const turn = exported.flatMap(spans).filter((span) => span.trace === trace);
  expect(new Set(turn.map(({ service }) => service))).toEqual(
    new Set(["earmark-gateway", "earmark-api", "earmark-worker"]),
  );
  expect(turn.map(({ name }) => name)).toEqual(expect.arrayContaining(["gateway", "turn", "agent_loop", "tool"]));
  for (const { parent } of turn) expect([caller, ...turn.map(({ id }) => id)]).toContain(parent);
  for (const secret of [PRIVATE, user.key!]) expect(Buffer.concat(exported).includes(secret)).toBe(false);
});
