import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { earmarkForFile, expectSpent, finished, refusal, times } from "./support/vitest.ts";

const earmark = await earmarkForFile();
const { provider } = earmark;

const customer = async (fields) => (await earmark.account(fields)).patient();

describe("32 copies at once", () => {
  test.each([
    ["both identifiers", () => ({ turnId: randomUUID(), idempotencyKey: "key" })],
    ["a turn id alone", () => ({ turnId: randomUUID() })],
    ["a key alone", () => ({ idempotencyKey: "key" })],
  ])("of a submission with %s make one run and one charge", async (_, identifiers) => {
    const user = await customer();
    const script = provider.script();
    const request = { ...identifiers(), message: script.message };
    const streams = await times(32, () => user.run(request));

    for (const stream of streams) expect(stream).toMatchObject({ text: "Hello, world.", last: streams[0].last });
    expect(script.requests).toHaveLength(1);
    expect(await user.charges()).toHaveLength(1);
    await expectSpent(user, 20);
  });

  test("of each phase make one hold, one upload, one message and one charge", async () => {
    const user = await customer();
    const [turn, script] = [{ turnId: randomUUID(), idempotencyKey: "key" }, provider.script()];
    const reserved = await times(32, () => user.reserve(turn));
    expect(new Set(reserved.map(({ sessionId }) => sessionId)).size).toBe(1);
    expect((await user.balance()).held).toBe(250_000);

    const uploads = await times(32, () => user.upload(turn, 0, "a.txt", "The file"));
    for (const upload of uploads) expect(upload).toMatchObject({ status: 200, body: uploads[0].body });

    const streams = await times(32, async () => (await user.commit(turn, script.message)).end());
    for (const stream of streams) expect(stream).toMatchObject({ text: "Hello, world.", last: finished(20) });
    expect(script.requests).toHaveLength(1);
    expect(await user.list(`/v1/sessions/${reserved[0].sessionId}/messages`, "messages")).toMatchObject([
      { role: "user", attachments: [uploads[0].body] },
      { role: "assistant" },
    ]);
    await expectSpent(user, 20);
  });

  test("of a credit add it once", async () => {
    const user = await customer({ credits: 0 });
    const path = `${user.accountPath}/credits`;
    await times(32, () => earmark.admin.ok("POST", path, { amountMicros: "500", idempotencyKey: "gift" }));
    expect(await earmark.admin.post(path, { amountMicros: "501", idempotencyKey: "gift" })).toMatchObject(
      refusal(409, "idempotency_conflict"),
    );
    expect((await user.balance()).balance).toBe(500);
  });

  test("of an account with an external id make one account", async () => {
    const externalId = randomUUID();
    const users = await times(32, () => customer({ externalId, credits: 0 }));
    expect(new Set(users.map(({ accountId, userId }) => accountId + userId)).size).toBe(1);
    expect((await users[31].get("/v1/me")).status).toBe(200);
  });
});

test("every phase can be repeated after the turn has ended", async () => {
  const user = await customer();
  const turn = { turnId: randomUUID(), idempotencyKey: "key" };
  const phases = async () => ({
    turnId: (await user.reserve(turn)).turnId,
    upload: (await user.upload(turn, 0, "a.txt", "The file")).body,
    answer: await (await user.commit(turn, "Hi")).end().then(({ text, last }) => ({ text, last })),
  });
  expect(await phases()).toEqual(await phases());
  await expectSpent(user, 20);
});

test("a repeat while the turn runs gets its stream from the start", async () => {
  const user = await customer();
  const { gate, script } = await earmark.pausedTurn(user, { idempotencyKey: "key" });
  const repeat = await user.submit({ idempotencyKey: "key", message: script.message });
  await repeat.event("text");
  gate.open();
  expect((await repeat.end()).text).toBe("One two.");
  await expectSpent(user, 20);
});

test.each([
  ["message", { message: "Other" }],
  ["key", { idempotencyKey: "other" }],
  ["turn id", { turnId: randomUUID() }],
  ["session", { sessionId: randomUUID() }],
  ["agent", { agent: "claude" }],
  ["cap", { maxChargeMicros: 99_999 }],
])("the same submission with another %s is a conflict", async (_, change) => {
  const user = await customer();
  const request = { turnId: randomUUID(), idempotencyKey: "key", message: "Hi" };
  await user.run(request);
  expect(await user.run({ ...request, ...change })).toMatchObject(refusal(409, "idempotency_conflict"));
  await expectSpent(user, 20);
});

test("a message under the wrong key is a conflict, and leaves the turn open", async () => {
  const user = await customer();
  const turn = await user.reserve({ idempotencyKey: "key" });
  expect(await user.commit({ ...turn, idempotencyKey: "other" }, "Hi")).toMatchObject(
    refusal(409, "idempotency_conflict"),
  );
  expect((await (await user.commit(turn, "Hi")).end()).last).toMatchObject(finished(20));
});

test("a denied submission's key is free again, while its turn id keeps the old answer", async () => {
  const user = await customer({ credits: 0 });
  const request = { turnId: randomUUID(), idempotencyKey: "key", message: "Hi" };
  const denied = await user.run(request);
  expect(denied.status).toBe(402);
  await user.credit(1_000_000);

  expect((await user.run({ ...request, turnId: undefined })).last).toMatchObject(finished(20));
  expect(await user.run(request)).toMatchObject({ status: 402, body: denied.body });
  await expectSpent(user, 20);
});

test("the key of a turn that ran and failed stays taken", async () => {
  const user = await customer();
  const script = provider.script({ status: 400 });
  const request = { idempotencyKey: "key", message: script.message };
  const failed = await user.run(request);
  expect(failed.last.type).toBe("error");
  expect((await user.run(request)).last).toEqual(failed.last);
  expect(script.requests).toHaveLength(1);
});

test("keys belong to the user", async () => {
  const user = await customer();
  const users = [user, await user.colleague(), await customer()];
  const streams = await Promise.all(
    users.map((each, index) => each.run({ idempotencyKey: "key", message: `${index}` })),
  );
  for (const { last } of streams) expect(last).toMatchObject(finished(20));
  await expectSpent(user, 40);
});
