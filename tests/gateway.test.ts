// What the gateway adds to the RPCs, in the api's process and in one of its own.

import { randomBytes, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { earmarkForFile, finished, Grpc, localBlobs, openBody, refusal, sha256, until } from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    gateway: { keep_alive: "100ms" },
    tools: { maker: tools.config("maker") },
    agents: { default: { tools: ["maker"] } },
  }),
});
const lone = await earmark.addServer({ role: "gateway", config: { gateway: { api_url: earmark.server.grpcUrl } } });
const visitor = earmark.client();

describe.each([
  ["beside the api", earmark.server],
  ["on its own", lone],
])("a gateway %s", (_, server) => {
  const account = async () => (await earmark.account()).at(server);

  test("keeps a quiet stream open and unbuffered, and resumes it by header or query", async () => {
    const user = await account();
    const { stream, gate } = await earmark.pausedTurn(user);
    expect(stream.headers.get("x-accel-buffering")).toBe("no");
    await stream.until(({ comments }) => comments >= 2);
    gate.open();
    const [{ id, turnId }] = (await stream.end()).events;
    const byQuery = await user.stream("GET", `/v1/turns/${turnId}/events?lastEventId=${encodeURIComponent(id)}`);
    for (const rest of [await user.watch(turnId, id), byQuery]) {
      expect(await rest.end()).toMatchObject({ text: " two.", last: finished(20), broken: false });
    }
  });

  test("writes each event as an id, a type and one line of data", async () => {
    const { message } = earmark.provider.script({ text: "a\n\ndata: b\r" });
    const { body } = await (await account()).post("/v1/turns", { message });
    expect(body.replaceAll(": keep-alive\n\n", "")).toMatch(
      /^(id: .+\nevent: (\w+)\ndata: \{"type":"\2",.+\}\n\n){2}$/,
    );
  });

  test("passes on an upload of unknown length, and never a part of one as the whole", async () => {
    const user = await account();
    const turn = await user.reserve();
    const half = Buffer.from("line\n".repeat(200_000));
    const headers = { authorization: `Bearer ${user.key}`, "idempotency-key": turn.idempotencyKey };
    const broken = request(`${user.url}/v1/turns/${turn.turnId}/uploads/0?name=a.txt`, { method: "PUT", headers });
    broken.on("error", () => {}).write(half);
    await until(async () => (await user.turn(turn.turnId)).state === "uploading");
    broken.destroy();

    const { body, rest } = openBody(half);
    rest.enqueue(half);
    rest.close();
    expect((await user.upload(turn, 0, "a.txt", body)).body.sha256).toBe(sha256(Buffer.concat([half, half])));
    await expect.poll(() => localBlobs(earmark, user)).toHaveLength(1);
  });

  test("answers an upload that it refuses, though the client is still sending", async () => {
    const turn = { turnId: randomUUID(), idempotencyKey: "key" };
    const reply = await (await account()).upload(turn, 0, "a.txt", Buffer.alloc(20_000_000, "a"));
    expect(reply).toMatchObject(refusal(404, "not_found", /\w/, { phase: "uploading" }));
  });

  test("serves a tool's file exactly, and only as a download", async () => {
    const [user, content] = [await account(), Buffer.concat([Buffer.from("<html>"), randomBytes(1_000_000)])];
    const file = { name: "résumé; 1.html", mediaType: "text/html", contentBase64: content.toString("base64") };
    earmark.tools.on("maker", () => ({ result: "Made", files: [file] }));
    const [{ vaultFileId }] = (await earmark.callTool(user, "maker")).stream.all("vault_file");
    const { bytes, headers } = await user.get(`/v1/vault/files/${vaultFileId}/content`);
    expect(sha256(bytes)).toBe(sha256(content));
    expect(Object.fromEntries(headers)).toMatchObject({
      "content-disposition": `attachment; filename="r_sum__ 1.html"; filename*=UTF-8''r%C3%A9sum%C3%A9%3B%201.html`,
      "content-length": `${content.length}`,
      "content-security-policy": expect.stringContaining("sandbox"),
      "x-content-type-options": "nosniff",
    });
  });

  test.each(["grpc", "grpc-web"])("passes %s through", async (protocol) => {
    const grpc = new Grpc(server.url, { authorization: `Bearer ${(await account()).key}` }, protocol);
    expect((await grpc.collect("TurnService/SubmitTurn", { message: "Hi" })).at(-1).done.chargedMicros).toBe("20");
    const { detail } = await grpc.failure("TurnService/GetTurn", { turnId: randomUUID() });
    expect(detail.code).toBe("ERROR_CODE_NOT_FOUND");
  });
});

test("a gateway whose api is away is alive, not ready, and says when to try again", async () => {
  const api = await earmark.addServer();
  const orphan = await earmark.addServer({ role: "gateway", config: { gateway: { api_url: api.grpcUrl } } });
  const user = (await earmark.account()).at(orphan);
  await api.kill("SIGTERM");
  expect([(await user.get("/healthz")).status, (await user.get("/readyz")).status]).toEqual([200, 503]);
  const reply = await user.post("/v1/turns", { message: "Hi" });
  expect(reply).toMatchObject(refusal(503, "unavailable"));
  expect(reply.headers.get("retry-after")).toBe("1");
});

test("a gateway that is told to stop finishes its open streams", async () => {
  const leaving = await earmark.addServer({
    role: "gateway",
    config: { gateway: { api_url: earmark.server.grpcUrl } },
  });
  const { stream, gate } = await earmark.pausedTurn((await earmark.account()).at(leaving));
  const exited = leaving.kill("SIGTERM");
  await until(() => fetch(`${leaving.url}/healthz`).then(() => false, Boolean));
  gate.open();
  expect([(await stream.end()).last, await exited]).toMatchObject([finished(20), 0]);
});

describe("a request", async () => {
  const user = await earmark.account();
  const json = '{"name": "Zoë 你好"}';

  test.each([
    ["a form's type", json, "application/x-www-form-urlencoded"],
    ["a byte-order mark and CRLF", `\uFEFF${json}\r\n`, "text/plain"],
    ["UTF-16", Buffer.from(`\uFEFF${json}`, "utf16le"), "application/json"],
    ["a null", '{"name": "Zoë 你好", "userId": null, "scopes": null}', "application/json"],
  ])("reads the same with %s", async (_, body, type) => {
    expect((await user.post("/v1/keys", body, { "content-type": type })).body.name).toBe("Zoë 你好");
  });

  test.each([
    ["GET", "/v1/turns?pageSize=many", undefined, "pageSize"],
    ["GET", "/v1/turns?pagesize=1", undefined, "pagesize"],
    ["GET", "/v1/turns/%FF", undefined, "turnId"],
    ["POST", "/v1/keys", '{"scopes": ["turns", 7]}', "scopes\\[1\\]"],
    ["POST", "/v1/keys", '{"scope": null}', "scope"],
    ["POST", "/v1/keys", "{} {}", "JSON"],
    ["POST", "/v1/automations", { nodes: [{ id: "a", kind: "robot" }] }, "nodes\\[0\\].kind"],
    ["POST", "/v1/turns/one/cancel", { turnId: "another" }, "turnId: given twice"],
  ])("%s %s %j is refused by its field", async (method, path, body, cause) => {
    expect(await user.request(method, path, body)).toMatchObject(refusal(400, "invalid_argument", cause));
  });

  test("keeps the nulls inside a JSON value", async () => {
    const node = { id: "a", kind: "tool", tool: "maker", agent: null, arguments: { keep: null } };
    const { nodes } = await user.ok("POST", "/v1/automations", { name: "Nulls", nodes: [node] });
    expect(nodes[0].arguments).toEqual({ keep: null });
  });

  test("may carry its key in a header", async () => {
    const reserve = () => user.ok("POST", "/v1/turns", undefined, { "idempotency-key": "in a header" });
    expect((await reserve()).turnId).toBe((await reserve()).turnId);
  });

  test("past the size limit gets its 413, with or without a stated length", async () => {
    const large = Buffer.alloc(20_000_000, " ");
    const { body, rest } = openBody(large);
    rest.close();
    for (const sent of [large, body])
      expect(await user.post("/v1/turns", sent)).toMatchObject(refusal(413, "too_large"));
  });

  test("that is large is read only for a good credential", async () => {
    const large = `{"message": "${"a".repeat(1_000_000)}`;
    for (const path of ["/v1/turns", "/v1/chat/completions", "/v1/ai-sdk/chat", "/v1/agent/chat/completions"]) {
      expect(await earmark.client("wrong").post(path, large)).toMatchObject(refusal(401, "unauthenticated"));
    }
    expect(await user.post("/v1/turns", large)).toMatchObject(refusal(400, "invalid_argument", "JSON"));
  });

  test("with an unknown URL or a wrong method gets the usual error", async () => {
    for (const path of ["/v1/turn", "/v2/turns", "/assets/none.js", "/assets/..%2f..%2fpackage.json"]) {
      expect(await user.get(path, { accept: "text/html" })).toMatchObject(refusal(404, "not_found"));
    }
    const reply = await user.delete("/v1/turns");
    expect(reply).toMatchObject(refusal(405, "invalid_argument", "DELETE"));
    expect(reply.headers.get("allow").split(",").sort()).toEqual(["GET", "HEAD", "POST"]);
  });
});

test("every page of the web app is served, under a policy that allows nothing inline or remote", async () => {
  const app = readFileSync(new URL("../web/src/App.tsx", import.meta.url), "utf8");
  const pages = [...app.matchAll(/<Route path="(.+?)"/g)].map(([, path]) => path);
  expect(pages).toContain("/billing");
  for (const path of ["/", `/chat/${randomUUID()}`, ...pages]) {
    const { status, headers } = await visitor.get(path);
    expect([path, status, headers.get("content-type")]).toEqual([path, 200, expect.stringContaining("text/html")]);
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'self';(?!.*(unsafe|http|\*))/);
  }
});

test("the OpenAPI document has the proto's comments, and the manual has its routes", async () => {
  const { paths } = await visitor.ok("GET", "/openapi.json");
  expect(paths["/v1/turns/{turnId}/cancel"].post.description).toMatch(/^Stops a turn/);
  const manual = readFileSync(new URL("../docs/api.md", import.meta.url), "utf8")
    .replaceAll("ACCOUNT", "/v1/admin/accounts/{accountId}")
    .replaceAll("RESERVATION", "/v1/billing/reservations/{reservationId}");
  expect(Object.keys(paths).filter((path) => !manual.includes(`${path}\``))).toEqual([]);
});
