import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { earmarkForFile, expectSpent, finished, localBlobs, refusal, runWithFile, until } from "./support/vitest.ts";

const earmark = await earmarkForFile();
const { provider } = earmark;

test("a session keeps its history across turns, behind a prefix that stays the same", async () => {
  const user = await earmark.account();
  const { sessionId } = (await user.run("My name is Ada.")).last;
  const [second, third] = [provider.script({ text: "Ada." }), provider.script()];
  await user.run({ sessionId, message: second.message });
  await user.run({ sessionId, message: third.message });

  const history = [
    { role: "user", content: "My name is Ada." },
    { role: "assistant", content: "Hello, world." },
    { role: "user", content: second.message },
  ];
  const prompt = second.requests[0].body.messages;
  expect(prompt).toEqual([{ role: "system", content: "Be brief." }, ...history]);
  expect(third.requests[0].body.messages.slice(0, 4)).toEqual(prompt);
  expect((await user.list(`/v1/sessions/${sessionId}/messages?pageSize=1`, "messages")).slice(0, 4)).toMatchObject([
    ...history,
    { role: "assistant", content: "Ada." },
  ]);
});

test("sessions are listed by last use, under the start of their first message", async () => {
  const user = await earmark.account();
  const { sessionId } = (await user.run("Apples")).last;
  await user.run("Pears");
  await user.run({ sessionId, message: "More" });
  expect(await user.list("/v1/sessions?pageSize=1", "sessions")).toMatchObject([
    { sessionId, title: "Apples" },
    { title: "Pears" },
  ]);
});

test("a session runs one turn at a time, and the refused one can be sent again", async () => {
  const user = await earmark.account();
  const sessionId = randomUUID();
  const { stream, gate } = await earmark.pausedTurn(user, { sessionId });
  const next = { turnId: randomUUID(), sessionId, message: "And?" };
  const reserved = await user.reserve({ sessionId });

  expect(await user.run(next)).toMatchObject(refusal(409, "session_busy"));
  expect(await user.commit(reserved, "Or?")).toMatchObject(refusal(409, "session_busy"));
  expect(await user.delete(`/v1/sessions/${sessionId}`)).toMatchObject(refusal(409, "session_busy"));
  expect((await user.get(`/v1/sessions/${sessionId}/messages`)).body.runningTurnId).toBe(stream.turnId);

  gate.open();
  await stream.end();
  expect((await user.run(next)).last).toMatchObject(finished(20));
  expect((await (await user.commit(reserved, "Or?")).end()).last).toMatchObject(finished(20));
  await expectSpent(user, 60);
});

test("deleting a session removes its content and files, and keeps the ledger", async () => {
  const user = await earmark.account();
  const { last } = await runWithFile(user, "A private matter", { name: "notes.txt", data: "Private notes" });
  const path = `/v1/sessions/${last.sessionId}`;
  await user.ok("DELETE", path);

  expect(await user.list("/v1/sessions", "sessions")).toEqual([]);
  expect(await user.get(`${path}/messages`)).toMatchObject(refusal(404, "not_found"));
  expect(await (await user.watch(last.turnId)).end()).toMatchObject({ text: "", last: finished(20) });
  await until(() => localBlobs(earmark, user).length === 0);
  await expectSpent(user, 20);

  const again = provider.script();
  await user.run({ sessionId: last.sessionId, message: again.message });
  expect(JSON.stringify(again.requests[0].body)).not.toMatch(/private/i);
});
