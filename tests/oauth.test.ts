import { createHmac, randomUUID } from "node:crypto";
import { OAuth2Server } from "oauth2-mock-server";
import { afterAll, expect, test } from "vitest";
import { earmarkForFile, finished, refusal, times, until } from "./support/vitest.ts";

const login = new OAuth2Server();
const { kid } = await login.issuer.keys.generate("RS256");
await login.start(0, "127.0.0.1");
login.issuer.url = `http://127.0.0.1:${login.address().port}`;
afterAll(() => login.stop());

const oauth = { issuer: login.issuer.url, audience: "earmark", account_claim: "org_id" };
const earmark = await earmarkForFile({ config: { oauth, plans: { free: { included: "1.00" } } } });
const signup = await earmark.addServer({ config: { oauth: { signup_plan: "free", permissions_claim: "can" } } });

const known = { org_id: "acme", sub: "ada" };
const ada = await (await earmark.account({ externalId: "acme" })).colleague({
  externalId: "ada",
  permissions: ["read"],
});

function token(claims, issuer = login.issuer, key = kid) {
  return issuer.buildToken({
    kid: key,
    scopesOrTransform: (_, payload) => Object.assign(payload, { aud: "earmark" }, claims),
  });
}
const me = async (credential, server = earmark.server) => earmark.client(await credential, server).get("/v1/me");

test("an access token stands for the user with that external id", async () => {
  expect((await me(token(known))).body).toMatchObject({
    accountId: ada.accountId,
    userId: ada.userId,
    permissions: ["read"],
  });
  const { last } = await earmark.client(await token(known)).run("Hi");
  expect(last).toMatchObject(finished(20));
  expect((await ada.turn(last.turnId)).userId).toBe(ada.userId);
});

const now = Math.floor(Date.now() / 1000);
test.each([
  ["another audience", { aud: "other" }],
  ["no audience", { aud: undefined }],
  ["another issuer", { iss: `${oauth.issuer}/other` }],
  ["no issuer", { iss: undefined }],
  ["an expiry in the past", { exp: now - 30 }],
  ["no expiry", { exp: undefined }],
  ["a start in the future", { nbf: now + 3600 }],
  ["no subject", { sub: undefined }],
  ["no account", { org_id: undefined }],
  ["an unknown user", { sub: "eve" }],
  ["an unknown account", { org_id: "other" }],
])("a token with %s is refused", async (_, claims) => {
  expect(await me(token({ ...known, ...claims }))).toMatchObject(refusal(401, "unauthenticated"));
});

test("a token that the issuer did not sign is refused", async () => {
  const { issuer: impostor } = new OAuth2Server();
  impostor.url = oauth.issuer;
  await impostor.keys.generate("RS256", { kid });
  const payload = (await token(known)).split(".")[1];
  const unsigned = (alg) => `${Buffer.from(JSON.stringify({ alg, kid })).toString("base64url")}.${payload}`;
  const publicKey = JSON.stringify(login.issuer.keys.toJSON()[0]);
  const hmac = createHmac("sha256", publicKey).update(unsigned("HS256")).digest("base64url");

  for (const forged of [token(known, impostor), `${unsigned("none")}.`, `${unsigned("HS256")}.${hmac}`]) {
    expect(await me(forged)).toMatchObject(refusal(401, "unauthenticated"));
  }
});

test("eight first requests at once make one user, one account and one allowance", async () => {
  const newcomer = earmark.client(await token({ org_id: randomUUID(), sub: "new" }), signup).patient();
  const streams = await times(8, () => newcomer.run("Hi"));
  for (const { last } of streams) expect(last).toMatchObject(finished(20));

  const { accountId } = await newcomer.ok("GET", "/v1/me");
  expect(await earmark.admin.list(`/v1/admin/accounts/${accountId}/users`, "users")).toHaveLength(1);
  expect((await newcomer.balance()).balance).toBe(1_000_000 - 8 * 20);
});

test("a new user of a known account joins it, with the permissions in the token", async () => {
  expect((await me(token({ ...known, sub: "bob", can: ["write"] }), signup)).body).toMatchObject({
    accountId: ada.accountId,
    permissions: ["write"],
  });
});

test("a disabled user's token is refused, and signs nobody up", async () => {
  const user = await ada.colleague({ externalId: "gone" });
  const credential = await token({ ...known, sub: "gone" });
  expect((await me(credential, signup)).status).toBe(200);
  await earmark.admin.ok("PATCH", user.userPath, { disabled: true });
  expect((await me(credential, signup)).status).toBe(401);
});

test("a key that the issuer adds is picked up", async () => {
  const added = await login.issuer.keys.generate("ES256");
  const credential = await token(known, login.issuer, added.kid);
  await until(async () => (await me(credential)).status === 200);
});
