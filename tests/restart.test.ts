import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { earmarkForFile, expectSpent, finished, localBlobs, model, openBody, times, until } from "./support/vitest.ts";

const earmark = await earmarkForFile({ config: { turns: { lease: "3s" } } });
const { server } = earmark;

const isRunning = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

test("after kill -9, what was acknowledged is there, and nothing stays running, held or stored for ever", async () => {
  const user = (await earmark.account()).patient();
  const done = await user.run("Before the crash");
  const paused = await times(10, () => earmark.pausedTurn(user));
  const [resumable, abandoned] = [await user.reserve(), await user.reserve()];
  const upload = user.upload(abandoned, 0, "half.txt", openBody(Buffer.alloc(1 << 20, "a")).body).catch(() => "broken");
  await until(() => localBlobs(earmark, user).length > 0);
  const [worker] = server.process.children();

  await server.restart("SIGKILL");
  expect(await upload).toBe("broken");
  await until(() => !isRunning(worker));
  expect(await (await user.watch(done.turnId)).end()).toMatchObject({ text: done.text, last: done.last });
  expect((await (await user.commit(resumable, "After the crash")).end()).last).toMatchObject(finished(20));

  for (const { stream } of paused) {
    const resumed = await (await user.watch(stream.turnId, stream.last.id)).end();
    // The step that was lost is free, and its text is taken back.
    expect(resumed.events[0]).toMatchObject({ type: "rewind" });
    expect(resumed).toMatchObject({ text: "Hello, world.", last: finished(20) });
  }
  await earmark.database.advanceClock(601);
  await until(async () => (await user.turn(abandoned.turnId)).state === "expired");
  await until(() => localBlobs(earmark, user).length === 0);
  await expectSpent(user, 12 * 20);
});

test("a turn that resumes after a restart pays the prices that it started with", async () => {
  const user = await earmark.account();
  const { stream } = await earmark.pausedTurn(user);
  await server.restart("SIGKILL", { models: { small: { price: { input: "100", output: "100" } } } });
  expect((await (await user.watch(stream.turnId)).end()).last).toMatchObject(finished(20));
  expect((await user.run("Hi")).last).toMatchObject(finished(1500));
  await server.restart("SIGKILL", { models: { small: model() } });
});

test("when the worker is killed, the turn goes on with no text lost and no call repeated", async () => {
  const user = await earmark.account();
  const { stream, gate, script } = await earmark.pausedTurn(user);
  const [worker] = server.process.children();
  process.kill(worker, "SIGKILL");
  await until(() => !isRunning(worker));
  gate.open();

  expect(await stream.end()).toMatchObject({ text: "One two.", last: finished(20) });
  expect(script.requests).toHaveLength(1);
  expect((await user.run("Next")).last).toMatchObject(finished(20));
});
