import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { ADMIN_KEY, earmarkForFile, expectSpent, finished, Gate, refusal, until } from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({ tools: { echo: tools.config("echo") }, agents: { default: { tools: ["echo"] } } }),
});
const { admin, provider, tools } = earmark;

const tokenFor = async (user, fields = {}) =>
  earmark.client((await admin.ok("POST", `${user.userPath}/tokens`, fields)).token);

describe("a credential", () => {
  test("that is missing or wrong is a 401", async () => {
    const { key } = await earmark.account();
    for (const wrong of [undefined, "", "nonsense", "a.b.c", key.slice(0, -1), `${key}0`, `${ADMIN_KEY}0`]) {
      for (const path of ["/v1/me", "/v1/turns", "/v1/admin/accounts"]) {
        expect(await earmark.client(wrong).get(path), `${wrong} ${path}`).toMatchObject(
          refusal(401, "unauthenticated"),
        );
      }
    }
  });

  test("of a user opens no admin route, and the admin key runs no turn", async () => {
    const user = await earmark.account();
    for (const reply of [
      user.post("/v1/admin/accounts", { name: "Mine" }),
      user.post(`${user.accountPath}/credits`, { amountMicros: 1, idempotencyKey: "key" }),
      user.patch(user.userPath, { permissions: ["*"] }),
      user.post(`${user.userPath}/tokens`),
      user.get("/v1/admin/usage"),
      admin.post("/v1/turns", { message: "Hi" }),
    ]) {
      expect(await reply).toMatchObject(refusal(403, "permission_denied"));
    }
  });

  test("is shown once, and is in neither the database nor the log", async () => {
    const user = await earmark.account();
    await user.run("Hi");
    const keys = await user.list("/v1/keys", "keys");
    expect(keys).toMatchObject([{ keyId: user.keyId, hint: expect.toSatisfy((hint) => user.key.endsWith(hint)) }]);
    const stored = await earmark.database.sql("SELECT database_to_xml(true, false, '')");
    expect(JSON.stringify([keys, stored, earmark.server.logs])).not.toContain(user.key.slice(-20));
  });
});

describe("a key", () => {
  test("opens only its scopes", async () => {
    const user = await (await earmark.account()).newKey({ scopes: ["billing"] });
    expect((await user.get("/v1/billing/balance")).status).toBe(200);
    for (const reply of [
      user.post("/v1/turns"),
      user.get("/v1/vault/files"),
      user.post("/v1/keys", { name: "More" }),
    ]) {
      expect(await reply).toMatchObject(refusal(403, "permission_denied", /turns|vault|keys/));
    }
    expect(await admin.post(`${user.userPath}/keys`, { scopes: ["all"] })).toMatchObject(
      refusal(400, "invalid_argument"),
    );
  });

  test("makes no key wider than itself", async () => {
    const user = await (await earmark.account()).newKey({ scopes: ["keys", "vault"], permissions: ["read"] });
    for (const wider of [
      {},
      { scopes: ["turns"] },
      { permissions: ["*"] },
      { scopes: ["vault"], permissions: ["read"] },
    ]) {
      const { status, body } = await user.post("/v1/keys", { name: "Made", ...wider });
      if (status === 403 && !(wider.scopes && wider.permissions)) continue;
      const { scopes, permissions } = await earmark.client(body.apiKey).ok("GET", "/v1/me");
      expect(["keys", "vault"]).toEqual(expect.arrayContaining(scopes));
      expect(["read"]).toEqual(expect.arrayContaining(permissions));
    }
  });

  test("can be revoked by its own user only", async () => {
    const user = await earmark.account();
    const spare = await user.newKey();
    expect(await (await user.colleague()).delete(`/v1/keys/${spare.keyId}`)).toMatchObject(refusal(404, "not_found"));
    expect((await spare.get("/v1/me")).status).toBe(200);
    await user.ok("DELETE", `/v1/keys/${spare.keyId}`);
    expect((await spare.get("/v1/me")).status).toBe(401);
  });
});

describe.each([
  ["revoking a key", (user) => admin.ok("DELETE", `${user.userPath}/keys/${user.keyId}`)],
  ["disabling a user", (user) => admin.ok("PATCH", user.userPath, { disabled: true })],
])("%s", (_, revoke) => {
  test("takes effect on the next call", async () => {
    const user = await earmark.account();
    const [turn, sessionId] = [await user.reserve(), randomUUID()];
    const { stream, gate, script } = await earmark.pausedTurn(user, { idempotencyKey: "key", sessionId });
    await revoke(user);
    const paths = ["me", "agents", "tools", "keys", "turns", "sessions", "vault/files", "billing/balance"];
    paths.push(
      `sessions/${sessionId}/messages`,
      ...["", "/audit", "/events"].map((end) => `turns/${stream.turnId}${end}`),
    );
    const replies = await Promise.all([
      ...paths.map((path) => user.stream("GET", `/v1/${path}`)),
      user.run("Hi"),
      user.submit({ idempotencyKey: "key", sessionId, message: script.message }),
      user.commit(turn, "Hi"),
      user.upload(turn, 0, "a", "A"),
      user.cancel(stream.turnId),
      user.approve(stream.turnId, "call"),
      user.post("/v1/keys", { name: "Another" }),
      user.delete(`/v1/sessions/${sessionId}`),
    ]);
    gate.open();
    expect(replies.map(({ status }) => status)).toEqual(replies.map(() => 401));
  });

  test("stops a running turn before its next paid step", async () => {
    const [user, gate] = [await earmark.account(), new Gate()];
    const colleague = await user.colleague();
    const script = provider.script({ text: ["One", gate], toolCalls: [{ name: "echo" }] });
    const stream = await user.submit(script.message);
    await gate.reached();
    await revoke(user);
    gate.open();

    expect((await stream.end()).last).toMatchObject({ type: "error", code: "unauthenticated" });
    expect([tools.of(stream.turnId).length, script.requests.length]).toEqual([0, 1]);
    await expectSpent(colleague, 20);
  });
});

describe("a browser token", () => {
  test("acts as its user, cannot outlast itself, and ends with the user", async () => {
    const user = await earmark.account();
    const browser = await tokenFor(user);
    expect((await user.turn((await browser.run("Hi")).turnId)).state).toBe("completed");
    expect(await browser.post("/v1/keys", { name: "For ever" })).toMatchObject(refusal(403, "permission_denied"));
    await admin.ok("PATCH", user.userPath, { disabled: true });
    expect((await browser.get("/v1/me")).status).toBe(401);
  });

  test("expires with no leeway, and lasts a day at most", async () => {
    const user = await earmark.account();
    const browser = await tokenFor(user, { ttlSeconds: 1 });
    await until(async () => (await browser.get("/v1/me")).status === 401, 30_000);
    expect(await admin.post(`${user.userPath}/tokens`, { ttlSeconds: 86_401 })).toMatchObject(
      refusal(400, "invalid_argument", "ttlSeconds"),
    );
  });
});

describe.each([
  ["a colleague", (user) => user.colleague()],
  ["another account", () => earmark.account()],
])("for %s", (who, another) => {
  test("a user's turn, stream and session are not found", async () => {
    const user = await earmark.account();
    const [other, sessionId] = [await another(user), randomUUID()];
    const { stream, gate } = await earmark.pausedTurn(user, { sessionId });
    const [turn, open] = [`/v1/turns/${stream.turnId}`, await user.reserve()];
    for (const reply of [
      other.get(turn),
      other.get(`${turn}/events`),
      other.get(`${turn}/audit`),
      other.cancel(stream.turnId),
      other.upload(open, 0, "a.txt", "A"),
      other.commit(open, "Hi"),
      other.get(`/v1/sessions/${sessionId}/messages`),
      other.delete(`/v1/sessions/${sessionId}`),
    ]) {
      expect(await reply).toMatchObject(refusal(404, "not_found"));
    }
    expect(await other.list(`/v1/turns?sessionId=${sessionId}`, "turns")).toEqual([]);
    expect(await other.list("/v1/sessions", "sessions")).toEqual([]);
    gate.open();
    expect((await stream.end()).last).toMatchObject(finished(20));
    expect((await user.turn(open.turnId)).state).toBe("authorized");
  });

  test("a user's ids in a submission give nothing of that user's", async () => {
    const user = await earmark.account();
    const other = await another(user);
    const { turnId, sessionId } = (await user.run(provider.script({ text: "A secret" }).message)).last;
    const script = provider.script();
    for (const ids of [{ sessionId }, { turnId }]) {
      const { status, text } = await other.run({ ...ids, message: script.message });
      expect({ status, text }).toEqual(
        who === "a colleague" ? { status: 404, text: "" } : { status: 200, text: "Hello, world." },
      );
    }
    expect(JSON.stringify(script.requests)).not.toContain("A secret");
  });
});

test("users share their account's money, and naming another account shows nothing of it", async () => {
  const [user, stranger] = [await earmark.account({ credits: 777_777 }), await earmark.account()];
  await (await user.colleague()).run("Hi");
  await expectSpent(user, 20);
  for (const path of ["billing/balance", "billing/ledger", "billing/usage", "turns"]) {
    expect(`${(await stranger.get(`/v1/${path}?accountId=${user.accountId}`)).bytes}`).not.toMatch(/7777|"20"/);
  }
});
