import { randomUUID } from "node:crypto";
import { connect } from "node:http2";
import { buffer } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { ADMIN_KEY, earmarkForFile, expectSpent, Grpc, rpcs, sha256 } from "./support/vitest.ts";

const earmark = await earmarkForFile();
const { grpcUrl } = earmark.server;

const textOf = (events) => events.map(({ text }) => text?.content ?? "").join("");

describe.each(["grpc", "grpc-web"])("over %s", (protocol) => {
  const as = (key) => new Grpc(grpcUrl, { authorization: `Bearer ${key}` }, protocol);

  test("an account is made, funded and charged, and HTTP tells the same story", async () => {
    const { accountId, apiKey } = await as(ADMIN_KEY).call("AccountService/CreateAccount", { name: "Acme" });
    await as(ADMIN_KEY).call("BillingService/AddCredits", { accountId, amountMicros: "5000", idempotencyKey: "key" });
    const request = { turnId: randomUUID(), message: "Hi" };
    const events = await as(apiKey).collect("TurnService/SubmitTurn", request);

    expect(textOf(events)).toBe("Hello, world.");
    expect(events.at(-1).done).toMatchObject({ state: "TURN_STATE_COMPLETED", chargedMicros: "20" });
    expect((await earmark.client(apiKey).run(request)).last.id).toBe(events.at(-1).id);
    expect(await as(apiKey).call("BillingService/GetBalance")).toMatchObject({ balanceMicros: "4980" });
  });

  test("a billing block and an error are status details", async () => {
    const { key } = await earmark.account({ credits: 0 });
    const turnId = randomUUID();
    expect(await as(key).failure("TurnService/SubmitTurn", { turnId, message: "Hi" })).toMatchObject({
      status: "FailedPrecondition",
      detail: { reason: "BLOCK_REASON_INSUFFICIENT_CREDITS", requiredAction: "REQUIRED_ACTION_TOP_UP_CREDITS", turnId },
    });
    expect(await as(key).failure("TurnService/GetTurn", { turnId: "seven" })).toMatchObject({
      status: "InvalidArgument",
      detail: { code: "ERROR_CODE_INVALID_ARGUMENT" },
    });
  });
});

test("a turn goes through its phases, with an upload in pieces", async () => {
  const user = await earmark.account();
  const grpc = earmark.grpc(user.key);
  const { turnId, idempotencyKey } = await grpc.call("TurnService/CreateTurn");
  const turn = { turnId, idempotencyKey };
  const pieces = ["One ", "", "file"].map((text) => ({ data: btoa(text) }));
  expect(await grpc.call("TurnService/UploadFile", { ...turn, name: "a.txt" }, ...pieces)).toMatchObject({
    sizeBytes: "8",
    sha256: sha256("One file"),
  });
  const events = await grpc.collect("TurnService/CommitMessage", { ...turn, message: "Hi" });
  const rest = await grpc.collect("TurnService/WatchTurn", { turnId, lastEventId: events[0].id });
  expect(events[0].text.content + textOf(rest)).toBe("Hello, world.");
  await expectSpent(user, 20);
});

const guarded = [...rpcs().keys()].filter((name) => !/^(Agent|ToolWorker)Service|ReceiveStripeWebhook/.test(name));

test("every RPC is served, and none without a credential", async () => {
  for (const name of guarded) {
    expect((await earmark.grpc().failure(name)).status, name).toBe("Unauthenticated");
  }
});

/** One call to a standard service that `proto/` does not describe. Gives the bytes of its reply. */
async function standardCall(path, message) {
  const session = connect(grpcUrl);
  const call = session.request({ ":method": "POST", ":path": path, "content-type": "application/grpc" });
  const reply = await buffer(call.end(Buffer.of(0, 0, 0, 0, message.length, ...message)));
  session.close();
  return reply.subarray(5);
}

test("health says SERVING", async () => {
  expect([...(await standardCall("/grpc.health.v1.Health/Check", []))]).toEqual([8, 1]);
});

test("reflection lists the services", async () => {
  const listServices = [(7 << 3) | 2, 0];
  const reply = `${await standardCall("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", listServices)}`;
  for (const name of guarded) expect(reply).toContain(`earmark.v1.${name.split("/")[0]}`);
  expect(reply).toContain("grpc.health.v1.Health");
});
