import { describe, expect, test } from "vitest";
import { ADMIN_KEY, earmarkForFile, expectSpent, refusal } from "./support/vitest.ts";

// These origins are only ever header values.
const [ALLOWED, FOREIGN] = ["https://app.example", "https://other.example"];
const earmark = await earmarkForFile();
const open = await earmark.addServer({ config: { gateway: { allowed_origins: [ALLOWED] } } });
const browser = earmark.client();

async function cookieFor(credential) {
  const { headers } = await browser.post("/v1/login", { credential });
  return headers.getSetCookie()[0].split(";")[0];
}

describe("a cookie", () => {
  test("is set for a good credential only, out of the reach of scripts and other sites", async () => {
    const user = await earmark.account();
    const { body, headers } = await browser.post("/v1/login", { credential: user.key });
    expect(body.userId).toBe(user.userId);
    expect(headers.getSetCookie()[0].split("; ")).toEqual(expect.arrayContaining(["HttpOnly", "SameSite=Strict"]));

    for (const refused of [
      await browser.post("/v1/login", { credential: "wrong" }),
      await browser.post("/v1/login", { credential: user.key }, { origin: FOREIGN }),
    ]) {
      expect([401, 403]).toContain(refused.status);
      expect(refused.headers.getSetCookie()).toEqual([]);
    }
  });

  test("changes something only with the CSRF header, from our own origin", async () => {
    const user = await earmark.account();
    const cookie = await cookieFor(user.key);
    const send = async (headers) => (await browser.post("/v1/turns", { message: "Hi" }, { cookie, ...headers })).status;
    const csrf = { "x-earmark-csrf": "1" };

    expect((await browser.get("/v1/billing/balance", { cookie })).status).toBe(200);
    expect([await send({}), await send({ ...csrf, origin: FOREIGN }), await send({ ...csrf, origin: "null" })]).toEqual(
      [401, 401, 401],
    );
    expect(await send({ ...csrf, origin: earmark.url })).toBe(200);
    await expectSpent(user, 20);
  });

  test("of the admin opens the admin routes only, beside a user's", async () => {
    const user = await earmark.account();
    const [admins, users] = [await cookieFor(ADMIN_KEY), await cookieFor(user.key)];
    const cookie = `${admins}; ${users}`;
    expect((await browser.get("/v1/admin/me", { cookie })).body.admin).toBe(true);
    expect((await browser.get("/v1/me", { cookie })).body.userId).toBe(user.userId);
    expect((await browser.get("/v1/me", { cookie: admins })).status).toBe(401);
    expect((await browser.get("/v1/admin/accounts", { cookie: users })).status).toBe(401);
  });

  test("ends with its key, or at logout", async () => {
    const user = await earmark.account();
    const cookie = await cookieFor(user.key);
    await user.ok("DELETE", `/v1/keys/${user.keyId}`);
    expect(await browser.get("/v1/me", { cookie })).toMatchObject(refusal(401, "unauthenticated"));
    const cleared = (await browser.post("/v1/logout", {}, { cookie })).headers.getSetCookie();
    expect(cleared).toEqual(Array(2).fill(expect.stringContaining("Max-Age=0")));
  });
});

describe("CORS", () => {
  const asked = "authorization,content-type,idempotency-key,last-event-id";
  async function preflight(server, origin, path = "/v1/turns") {
    const headers = { origin, "access-control-request-method": "PUT", "access-control-request-headers": asked };
    return Object.fromEntries(
      (await earmark.client(undefined, server).request("OPTIONS", path, undefined, headers)).headers,
    );
  }

  test.each(["/v1/turns", "/mcp"])("%s allows no origin by default, and otherwise only those listed", async (path) => {
    expect(await preflight(earmark.server, ALLOWED, path)).not.toHaveProperty("access-control-allow-origin");
    expect(await preflight(open, FOREIGN, path)).not.toHaveProperty("access-control-allow-origin");
    const allowed = await preflight(open, ALLOWED, path);
    expect(allowed).toMatchObject({ "access-control-allow-origin": ALLOWED, "access-control-allow-headers": asked });
    expect(allowed).not.toHaveProperty("access-control-allow-credentials");
  });

  test.each([
    [200, 1_000_000],
    [402, 0],
  ])("lets a listed origin read a %i", async (expected, credits) => {
    const user = (await earmark.account({ credits })).at(open);
    const { status, headers } = await user.post("/v1/turns", { message: "Hi" }, { origin: ALLOWED });
    expect([status, headers.get("access-control-allow-origin")]).toEqual([expected, ALLOWED]);
  });
});
