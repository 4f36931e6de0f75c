import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { earmarkForTest, expectSpent, finished, Gate, refusal, until } from "./support/vitest.ts";

const PAST_THE_WINDOW = 601;

test("the sweep expires a turn whose message never came, for free", async () => {
  const earmark = await earmarkForTest();
  const user = await earmark.account();
  const { turnId } = await user.reserve();
  const reader = await user.watch(turnId);
  await earmark.database.advanceClock(PAST_THE_WINDOW / 2);
  const younger = await user.reserve();
  await earmark.database.advanceClock(PAST_THE_WINDOW / 2);

  expect((await reader.end()).events).toMatchObject([
    { type: "done", state: "expired", stopReason: "deadline", chargedMicros: "0" },
  ]);
  expect((await (await user.commit(younger, "In time")).end()).last).toMatchObject(finished(20));
  await expectSpent(user, 20);
});

test("a late message or upload is refused even if no sweep has run, and its key is free again", async () => {
  const earmark = await earmarkForTest({ config: { turns: { sweep_interval: "1h" } } });
  const user = await earmark.account();
  const [first, second, third] = [await user.reserve(), await user.reserve(), await user.reserve()];
  await earmark.database.advanceClock(PAST_THE_WINDOW);

  expect(await user.commit(first, "Late")).toMatchObject(refusal(409, "invalid_state", /expired/));
  expect(await user.upload(second, 0, "late.txt", "Late")).toMatchObject(refusal(409, "invalid_state", /expired/));
  expect(earmark.provider.requests).toEqual([]);

  const again = await user.run({ turnId: randomUUID(), idempotencyKey: third.idempotencyKey, message: "Again" });
  expect(again.last).toMatchObject(finished(20));
  await expectSpent(user, 20);
});

test("a turn that runs past its deadline fails, and pays for the work so far", async () => {
  const earmark = await earmarkForTest({ config: { turns: { run_deadline: "4s" } } });
  const user = await earmark.account();
  const script = earmark.provider.script({ text: ["So far", new Gate()] });
  const stream = await user.run(script.message);

  expect(stream.text).toBe("So far");
  expect(stream.last).toMatchObject({
    type: "error",
    code: "deadline_exceeded",
    phase: "running",
    billingAuthorized: true,
  });
  const turn = await user.turn(stream.turnId);
  expect(turn).toMatchObject({ state: "failed", stopReason: "deadline" });
  expect(Number(turn.chargedMicros)).toBeGreaterThan(0);
  await expectSpent(user, Number(turn.chargedMicros));
  await until(() => script.requests[0].closed);
});
