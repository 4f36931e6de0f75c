import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { earmarkForFile, expectSpent, finished, refusal } from "./support/vitest.ts";

const earmark = await earmarkForFile();
const { admin } = earmark;
const user = await earmark.account();

async function expectRefused(reply, ...expected) {
  expect(await reply).toMatchObject(refusal(...expected));
  expect(await user.balance()).toEqual({ balance: 10_000_000, held: 0, available: 10_000_000 });
}

test.each([
  ['{"message": "Hi"', /JSON|EOF/],
  ["[1]", "the body"],
  ['{"mesage": "Hi"}', "mesage"],
  ['{"message": 7}', "message"],
  ['{"message": ""}', "message"],
  ['{"message": " \\n"}', "message"],
  ['{"turnId": "7", "message": "Hi"}', "turnId"],
  ['{"sessionId": "x"}', "sessionId"],
  ['{"agent": "nobody", "message": "Hi"}', "nobody"],
  ['{"maxChargeMicros": -1}', "maxChargeMicros"],
  ['{"maxChargeMicros": 1.5}', "maxChargeMicros"],
  ['{"maxChargeMicros": "9223372036854775808"}', "maxChargeMicros"],
  ['{"idempotencyKey": "a\\u0000b"}', "idempotencyKey"],
  [`{"idempotencyKey": "${"k".repeat(256)}"}`, "idempotencyKey"],
])("a turn with the body %s is refused by its cause, and holds nothing", async (body, cause) => {
  await expectRefused(user.post("/v1/turns", body), 400, "invalid_argument", cause);
});

test("a body that is not UTF-8 is refused", async () => {
  await expectRefused(user.post("/v1/turns", Buffer.from('{"message": "\xff"}', "latin1")), 400, "invalid_argument");
});

test.each([0, -5, 1.5, "ten", "1000000000000001", "9223372036854775807", "99999999999999999999", null])(
  "a credit of %j is refused",
  async (amountMicros) => {
    const reply = admin.post(`${user.accountPath}/credits`, { amountMicros, idempotencyKey: "key" });
    await expectRefused(reply, 400, "invalid_argument", "amountMicros");
  },
);

test("a credit needs a key and an account", async () => {
  const credit = (path, body) => admin.post(`${path}/credits`, { amountMicros: 5, ...body });
  await expectRefused(credit(user.accountPath), 400, "invalid_argument", "idempotencyKey");
  await expectRefused(credit(`/v1/admin/accounts/${randomUUID()}`, { idempotencyKey: "key" }), 404, "not_found");
});

test.each([
  [{}, "name"],
  [{ name: "a\0b" }, "name"],
  [{ name: "n".repeat(256) }, "name"],
  [{ name: "Acme", plan: "gold" }, /plan|gold/],
])("an account made with %j is refused", async (body, cause) => {
  await expectRefused(admin.post("/v1/admin/accounts", body), 400, "invalid_argument", cause);
});

test.each([
  ["/v1/turns/seven", "turnId"],
  ["/v1/turns/seven/events", "turnId"],
  ["/v1/sessions/seven/messages", "sessionId"],
  ["/v1/vault/files/seven", "vaultFileId"],
  ["/v1/turns?pageSize=many", "pageSize"],
  ["/v1/turns?pageSize=-1", "pageSize"],
  ["/v1/turns?pageToken=nonsense", "pageToken"],
  ["/v1/billing/usage?from=yesterday", "from"],
])("GET %s names the mistake", async (path, cause) => {
  await expectRefused(user.get(path), 400, "invalid_argument", cause);
});

test.each(["/v1/turns/ID", "/v1/turns/ID/events", "/v1/turns/ID/audit", "/v1/sessions/ID/messages", "/v1/nothing"])(
  "GET %s of nothing is not found",
  async (path) => {
    await expectRefused(user.get(path.replace("ID", randomUUID())), 404, "not_found");
  },
);

test("a message or an upload with no reservation is not found", async () => {
  const turn = { turnId: randomUUID(), idempotencyKey: "key" };
  await expectRefused(user.commit(turn, "Hi"), 404, "not_found");
  await expectRefused(user.upload(turn, 0, "a.txt", "A"), 404, "not_found");
});

test("an error says how far the submission had come", async () => {
  const customer = await earmark.account();
  const turnId = randomUUID();
  expect((await customer.post("/v1/turns", { turnId, agent: "nobody" })).body.error).toMatchObject({
    phase: "authorizing",
    billingAuthorized: false,
  });
  const turn = await customer.reserve({ turnId });
  expect((await customer.upload(turn, -1, "a.txt", "A")).body.error).toMatchObject({
    phase: "uploading",
    turnId,
    billingAuthorized: true,
  });
  expect((await customer.commit(turn, "Hi", { uploadIds: [randomUUID()] })).body.error).toMatchObject({
    phase: expect.stringMatching(/uploading|running/),
    turnId,
    billingAuthorized: true,
  });
});

test("a made-up Last-Event-ID is refused", async () => {
  const customer = await earmark.account();
  const { turnId } = await customer.run("Hi");
  expect(await customer.watch(turnId, "made up")).toMatchObject(refusal(400, "invalid_argument", /event.?id/i));
});

test("a byte-order mark, upper-case ids and SQL in a key are read as their writer meant them", async () => {
  const customer = await earmark.account();
  const turn = { turnId: randomUUID(), idempotencyKey: "'); DROP TABLE turns; -- ключ", message: "Hi" };
  const body = `\uFEFF${JSON.stringify({ ...turn, turnId: turn.turnId.toUpperCase() }, null, 2).replaceAll("\n", "\r\n")}`;
  const first = await (await customer.stream("POST", "/v1/turns", body)).end();
  expect(first.last).toMatchObject({ ...finished(20), turnId: turn.turnId });
  expect((await customer.run(turn)).last).toEqual(first.last);
  expect((await customer.turn(turn.turnId)).idempotencyKey).toBe(turn.idempotencyKey);
  await expectSpent(customer, 20);
});
