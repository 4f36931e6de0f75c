import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { earmarkForFile, expectSpent, finished, Gate, refusal, until } from "./support/vitest.ts";

const earmark = await earmarkForFile();
const { provider } = earmark;

const states = (turn) => turn.transitions.map(({ state }) => state);

describe("a paid turn", () => {
  test("streams its answer, and the exact charge is in the ledger", async () => {
    const user = await earmark.account();
    const { message } = provider.script({ text: ["Two", " words"], usage: { input: 123, output: 45 } });
    const stream = await user.run(message);

    expect(stream.text).toBe("Two words");
    expect(stream.last).toMatchObject(finished(123 + 2 * 45));
    const turn = await user.turn(stream.turnId);
    expect(turn).toMatchObject({ state: "completed", stopReason: "finished", heldMicros: "0", chargedMicros: "213" });
    expect(states(turn)).toEqual(["authorizing", "authorized", "running", "completed"]);
    expect(await user.charges()).toMatchObject([{ amountMicros: "-213", reference: stream.turnId }]);
    await expectSpent(user, 213);
  });

  test("holds money before the provider is called, and sends text before the answer ends", async () => {
    const user = await earmark.account();
    let heldAtCall = 0;
    const gate = new Gate();
    const { message } = provider.script(async () => {
      heldAtCall = (await user.balance()).held;
      return { text: ["One", gate] };
    });
    const stream = await user.submit(message);
    await stream.event("text");

    expect(heldAtCall).toBeGreaterThan(2 * 1000);
    expect(await user.turn(stream.turnId)).toMatchObject({ state: "running", heldMicros: `${heldAtCall}` });
    gate.open();
    expect((await stream.end()).last).toMatchObject(finished(20));
  });

  test("can be sent in phases", async () => {
    const user = await earmark.account({ credits: 1_000_000 });
    const ids = { turnId: randomUUID(), sessionId: randomUUID(), idempotencyKey: "first" };
    expect(await user.reserve(ids)).toMatchObject({ ...ids, state: "authorized", heldMicros: "250000" });
    expect(await user.balance()).toEqual({ balance: 1_000_000, held: 250_000, available: 750_000 });

    const early = await user.watch(ids.turnId);
    const stream = await (await user.commit(ids, "Hi")).end();
    expect(stream.last).toMatchObject({ ...finished(20), sessionId: ids.sessionId });
    expect((await early.end()).text).toBe("Hello, world.");
    await expectSpent(user, 20);
  });

  test("writes each event as an id, a type and one line of JSON", async () => {
    const user = await earmark.account();
    const { message } = provider.script({ text: "one\n\ndata: two\r\nevent: done" });
    const { body, headers } = await user.post("/v1/turns", { message });

    expect(headers.get("content-type")).toMatch(/^text\/event-stream/);
    const events = body.trim().split("\n\n");
    const fields = events.map((event) => Object.fromEntries(event.split("\n").map((line) => line.split(/: ?(.*)/, 2))));
    expect(fields.map(({ event }) => event)).toEqual(["text", "done"]);
    for (const { id, event, data } of fields) {
      expect(id).toBeTruthy();
      expect(JSON.parse(data)).toMatchObject({ type: event, turnId: expect.stringMatching(/^[0-9a-f-]{36}$/) });
    }
    expect(JSON.parse(fields[0].data).content).toBe("one\n\ndata: two\r\nevent: done");
  });

  test("is listed newest first, in pages", async () => {
    const user = await earmark.account();
    const ids = [];
    for (let count = 0; count < 5; count++) ids.unshift((await user.run("Hi")).turnId);
    expect((await user.get("/v1/turns?pageSize=2")).body.turns).toHaveLength(2);
    expect((await user.list("/v1/turns?pageSize=2", "turns")).map(({ turnId }) => turnId)).toEqual(ids);
  });
});

describe("a reader", () => {
  test("who hangs up after three chunks leaves the turn to finish and be charged", async () => {
    const user = await earmark.account();
    const gate = new Gate();
    const stream = await user.submit(provider.script({ text: ["a", "b", "c", gate, "d"] }).message);
    await stream.until(({ text }) => text === "abc");
    stream.hangUp();
    await stream.end();
    expect(await user.turn(stream.turnId)).toMatchObject({ state: "running" });

    gate.open();
    await until(async () => (await user.turn(stream.turnId)).state === "completed");
    expect((await (await user.watch(stream.turnId)).end()).text).toBe("abcd");
    await expectSpent(user, 20);
  });

  test("resumes after any event, live or finished, with no text lost or doubled", async () => {
    const user = await earmark.account();
    const gates = [new Gate(), new Gate(), new Gate()];
    const pieces = ["你好", "🙂 é", " and", " more"];
    const text = pieces.flatMap((piece, index) => (gates[index] ? [piece, gates[index]] : [piece]));
    const stream = await user.submit(provider.script({ text }).message);

    const resumed = [];
    for (const [index, gate] of gates.entries()) {
      const { turnId, id } = await stream.event("text", index + 1);
      resumed.push(await user.watch(turnId, id));
      gate.open();
    }
    await stream.end();
    for (const [index, live] of resumed.entries()) {
      for (const reader of [live, await user.watch(stream.turnId, stream.events[index].id)]) {
        expect((await reader.end()).text).toBe(pieces.slice(index + 1).join(""));
        expect(reader.all("done")).toEqual([stream.last]);
      }
    }
  });

  test("who joins late gets the stream from its start", async () => {
    const user = await earmark.account();
    const { stream, gate } = await earmark.pausedTurn(user);
    const late = await user.watch(stream.turnId);
    await late.event("text");
    gate.open();
    expect((await late.end()).text).toBe("One two.");
  });
});

describe("a cancel", () => {
  test("of a running turn stops the provider, and keeps and charges the work so far", async () => {
    const user = await earmark.account();
    const { stream, script } = await earmark.pausedTurn(user);
    expect((await user.cancel(stream.turnId)).status).toBe(200);

    const { last } = await stream.end();
    expect(last).toMatchObject({ type: "done", state: "cancelled", stopReason: "cancelled" });
    expect(Number(last.chargedMicros)).toBeGreaterThan(0);
    await until(() => script.requests[0].closed);
    expect(await (await user.watch(stream.turnId)).end()).toMatchObject({ text: "One", last });
    await expectSpent(user, Number(last.chargedMicros));
  });

  test("of a reserved turn is free, and ends its readers' streams", async () => {
    const user = await earmark.account();
    const { turnId } = await user.reserve();
    const reader = await user.watch(turnId);
    expect((await user.cancel(turnId)).body).toMatchObject({ state: "cancelled", heldMicros: "0" });
    expect((await reader.end()).events).toMatchObject([{ type: "done", state: "cancelled", chargedMicros: "0" }]);
    await expectSpent(user, 0);
  });

  test("of an unknown id is remembered, so that the delayed request never runs", async () => {
    const user = await earmark.account();
    const [turnId, script] = [randomUUID(), provider.script()];
    expect(await user.cancel(turnId)).toMatchObject(refusal(404, "not_found"));

    const late = await user.run({ turnId, message: script.message });
    expect(late.last).toMatchObject({ type: "done", state: "cancelled" });
    expect(script.requests).toEqual([]);
    await expectSpent(user, 0);
  });
});

test("the server says that it is alive and ready, and describes its API", async () => {
  const anyone = earmark.client();
  expect((await anyone.get("/healthz")).status).toBe(200);
  expect((await anyone.get("/readyz")).status).toBe(200);
  expect((await anyone.get("/openapi.json")).body.paths["/v1/turns"]).toHaveProperty("post");
});
