// One set of cases for the three clients. Each has an example, `send MESSAGE [FILE]...`, that prints lines of JSON:
// {event} for each event, {blocked} from its billing-block handler, and last {result} or {error}.

import { mkdtemp, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { describe, expect, type TestContext, test } from "vitest";
import {
  badGateway,
  cutBeforeFirstEvent,
  type Fault,
  FaultProxy,
  loseReply,
  loseRequest,
  type Step,
  unavailable,
} from "./clients/fault-proxy.ts";
import { PYTHON, ROOT } from "./clients/python.ts";
import {
  BINARY,
  type Client,
  Earmark,
  earmarkForFile,
  Gate,
  type Json,
  Process,
  sendJson,
  until,
} from "./support/vitest.ts";

const PROGRAMS = {
  Rust: [process.env.EARMARK_RUST_SEND ?? join(dirname(BINARY), "examples/send")],
  TypeScript: [process.execPath, "--import", "tsx", "clients/typescript/examples/send.ts"],
  Python: [PYTHON, "clients/python/examples/send.py"],
};
const NOTES = { "notes.txt": "Some notes." };
const NOT_A_DOCUMENT = { "program.bin": Buffer.from("7f454c4602010100000000000000000003003e00", "hex") };
const ANSWER = { text: "Hello, world.", state: "completed", chargedMicros: "20" };

const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    tools: { cheap: tools.config("cheap"), dear: tools.config("dear", { price: "500" }) },
    agents: { default: { tools: ["cheap", "dear"] } },
  }),
});

interface Sending {
  message?: string;
  files?: Record<string, string | Buffer>;
  faults?: Partial<Record<Step, Fault[] | Fault>>;
}

describe.concurrent.each(Object.entries(PROGRAMS))("the %s client", (_, [command, ...args]) => {
  async function start({ onTestFinished }: TestContext, user: Client, { message = "Hi", files, faults }: Sending = {}) {
    const proxy = await FaultProxy.start(user.url, faults ?? {});
    const dir = await mkdtemp(join(earmark.dir, "files-"));
    for (const [name, content] of Object.entries(files ?? {})) await writeFile(join(dir, name), content);
    const paths = Object.keys(files ?? {}).map((name) => join(dir, name));
    const env = { EARMARK_URL: proxy.url, EARMARK_API_KEY: user.key };
    const program = new Process(command, [...args, message, ...paths], { cwd: ROOT, env });
    onTestFinished(() => program.destroy().then(() => proxy.close()));

    /** Whatever happened, every attempt named the same turn and key. */
    async function finish() {
      const { status, stdout, stderr } = await program.result();
      expect(stdout, stderr).not.toBe("");
      const lines: Json[] = JSON.parse(`[${stdout.trim().split("\n")}]`);
      const { result, error } = lines.at(-1);
      const turnId: string = (result ?? error).turnId;
      expect(new Set(proxy.calls.map((call) => call.turnId))).toEqual(new Set([turnId]));
      expect(new Set(proxy.calls.flatMap((call) => call.idempotencyKey ?? [])).size).toBe(1);
      const [events, blocks] = ["event", "blocked"].map((key) => lines.flatMap((line) => line[key] ?? []));
      return { status, result, error, turnId, events, blocks, proxy };
    }
    return { program, finish };
  }

  async function send(context: TestContext, user: Client, sending?: Sending) {
    return (await start(context, user, sending)).finish();
  }

  async function expectOneCharge(user: Client, micros = 20) {
    expect((await user.charges()).map(({ amountMicros }) => Number(amountMicros))).toEqual([-micros]);
    expect(await user.list("/v1/turns", "turns")).toHaveLength(1);
    expect((await user.balance()).held).toBe(0);
  }

  async function expectCancelledFree(user: Client, turnId: string) {
    expect(await user.turn(turnId)).toMatchObject({ state: "cancelled", chargedMicros: "0", heldMicros: "0" });
  }

  describe("submits", () => {
    test("a plain message in one request, and hands over every kind of step", async (context) => {
      const user = await earmark.account();
      const { message } = earmark.provider.script(
        { toolCalls: [{ name: "cheap" }] },
        { text: "你好 🙂\u2028\n\ndone" },
      );
      const sent = await send(context, user, { message });
      expect(sent).toMatchObject({ status: 0, result: { text: "你好 🙂\u2028\n\ndone", chargedMicros: "1040" } });
      expect(sent.events).toEqual(["tool_call", "tool_result", "text", "done"]);
      expect(sent.proxy.steps).toEqual(["submit"]);
      await expectOneCharge(user, 1040);
    });

    test("files side by side, and binds them in order", async (context) => {
      const [user, together] = [await earmark.account(), new Gate()];
      const files = { "a.txt": "first", "b & c?#%.txt": "second", "отчёт.txt": "third", "empty.txt": "" };
      const upload: Fault = (call) => together.pass().then(() => call.relay());
      const { finish } = await start(context, user, { files, faults: { upload } });
      await together.reached(3);
      together.open();
      const { result, proxy, turnId } = await finish();
      expect(result).toMatchObject(ANSWER);
      expect(proxy.steps).toEqual(["reserve", "upload", "upload", "upload", "upload", "commit"]);
      const { messages } = await user.ok("GET", `/v1/sessions/${(await user.turn(turnId)).sessionId}/messages`);
      expect(messages[0].attachments.map(({ name, sizeBytes }: Json) => [name, Number(sizeBytes)])).toEqual(
        Object.entries(files).map(([name, content]) => [name, content.length]),
      );
      await expectOneCharge(user);
    });
  });

  describe("retries", () => {
    const everyFault = [loseRequest, loseReply, unavailable, badGateway];

    test.for(["submit", "reserve", "upload", "commit", "resume"] as const)(
      "%s, for one charge",
      async (step, context) => {
        const user = await earmark.account();
        const { message, requests } = earmark.provider.script();
        const files = step === "submit" ? undefined : NOTES;
        // A broken stream may count as the first of the five attempts that every client has.
        const faults =
          step === "resume" ? { commit: [cutBeforeFirstEvent], resume: everyFault.slice(1) } : { [step]: everyFault };
        const { result, proxy } = await send(context, user, { message, files, faults });
        expect(result).toMatchObject(ANSWER);
        expect(proxy.of(step)).toHaveLength(step === "resume" ? 4 : 5);
        expect(new Set(proxy.of(step).map(({ body }) => `${body}`)).size).toBe(1);
        expect(requests).toHaveLength(1);
        await expectOneCharge(user);
      },
    );

    test("the cancel", async (context) => {
      const user = await earmark.account();
      const faults = { cancel: [loseRequest, unavailable, badGateway] };
      const { error, turnId } = await send(context, user, { files: NOT_A_DOCUMENT, faults });
      expect(error.code).toBe("unsupported_media_type");
      await expectCancelledFree(user, turnId);
    });

    test("no sooner than Retry-After", async (context) => {
      const tooMany: Fault = ({ response }) => {
        response.setHeader("retry-after", "2");
        sendJson(response, { error: { code: "rate_limited", message: "too many", retryAfterSeconds: 2 } }, 429);
      };
      const { result, proxy } = await send(context, await earmark.account(), { faults: { submit: [tooMany] } });
      expect(result).toMatchObject(ANSWER);
      expect(proxy.calls[1].at - proxy.calls[0].at).toBeGreaterThan(1990);
    });

    test("no refusal that would only come again", async (context) => {
      const { status, error, proxy } = await send(context, earmark.client("not-a-key"));
      expect(status).toBe(1);
      expect(error).toMatchObject({ code: "unauthenticated", phase: "authorizing", billingAuthorized: false });
      expect(proxy.of("submit")).toHaveLength(1);
    });
  });

  describe("resumes a stream", () => {
    test("that is cut after every event, more often than it has retries", async (context) => {
      const user = await earmark.account();
      const gates = Array.from({ length: 12 }, () => new Gate());
      const { message } = earmark.provider.script({ text: gates.flatMap((gate, index) => [`${index} `, gate]) });
      const closed = [...gates];
      const oneEvent: Fault = async (call) => {
        for await (const event of call.events()) {
          closed.shift()?.open();
          return call.cut(event);
        }
      };
      const { result, proxy } = await send(context, user, { message, faults: { submit: oneEvent, resume: oneEvent } });
      expect(result).toMatchObject({ ...ANSWER, text: "0 1 2 3 4 5 6 7 8 9 10 11 " });
      expect(proxy.of("resume")).toHaveLength(12);
      await expectOneCharge(user);
    });

    test.for(["is cut", "ends"])("that %s in the middle of an event", async (how, context) => {
      const [user, gate] = [await earmark.account(), new Gate()];
      const { message } = earmark.provider.script({ text: ["Hello", gate, ", world."] });
      const submit: Fault = async (call) => {
        for await (const event of call.events()) {
          if (!event.includes("Hello")) {
            const part = event.slice(0, -5);
            return how === "ends" ? call.response.end(part) : call.cut(part);
          }
          call.response.write(event, () => gate.open());
        }
      };
      const { result, proxy } = await send(context, user, { message, faults: { submit } });
      expect(result).toMatchObject(ANSWER);
      expect(proxy.steps).toEqual(["submit", "resume"]);
      await expectOneCharge(user);
    });
  });

  describe("on an error", () => {
    test("cancels before it raises", async (context) => {
      const [user, gate] = [await earmark.account(), new Gate()];
      const cancel: Fault = (call) => gate.pass().then(() => call.relay());
      const { program, finish } = await start(context, user, {
        files: { ...NOTES, ...NOT_A_DOCUMENT },
        faults: { cancel },
      });
      await gate.reached();
      expect((await user.balance()).held).toBeGreaterThan(0);
      expect(program.stdout).toBe("");
      gate.open();
      const { status, error, turnId, proxy } = await finish();
      expect(status).toBe(1);
      expect(error).toMatchObject({ code: "unsupported_media_type", phase: "uploading", billingAuthorized: true });
      expect(proxy.steps).not.toContain("commit");
      await expectCancelledFree(user, turnId);
    });

    test("cancels a reservation that it never heard of", async (context) => {
      const user = await earmark.account();
      const { error, turnId } = await send(context, user, { files: NOTES, faults: { reserve: loseReply } });
      expect(error).toMatchObject({ code: "unavailable", phase: "authorizing", billingAuthorized: false });
      await expectCancelledFree(user, turnId);
    });

    test("cancels a running turn that it cannot read", async (context) => {
      const user = await earmark.account();
      const { message } = earmark.provider.script({ text: ["Hello", new Gate()] });
      const faults = { submit: cutBeforeFirstEvent, resume: badGateway };
      const { error, turnId } = await send(context, user, { message, faults });
      expect(error).toMatchObject({ code: "unavailable", phase: "running", billingAuthorized: true });
      await context.expect.poll(() => user.turn(turnId)).toMatchObject({ state: "cancelled", heldMicros: "0" });
    });

    test("raises a failed turn's last event", async (context) => {
      const user = await earmark.account();
      const { message } = earmark.provider.script({ status: 400 });
      const { status, error, blocks } = await send(context, user, { message });
      expect({ status, blocks }).toEqual({ status: 1, blocks: [] });
      expect(error).toMatchObject({ code: "provider_error", phase: "running", billingAuthorized: true });
      expect(await user.charges()).toEqual([]);
    });
  });

  describe("hands its one handler the billing block", () => {
    function expectBlock({ status, error, blocks, turnId }: Json, envelope: object) {
      expect(status).toBe(3);
      expect(blocks).toMatchObject([{ reason: "insufficient_credits", turnId, ...envelope }]);
      expect(error).toMatchObject({ code: "billing_required", ...envelope });
    }

    test.for([
      ["submit", undefined],
      ["reserve", NOTES],
    ] as const)("of a denied %s", async ([step, files], context) => {
      const sent = await send(context, await earmark.account({ credits: 0 }), { files });
      expectBlock(sent, { phase: "authorizing", billingAuthorized: false });
      expect(sent.proxy.steps).toEqual([step]);
    });

    test("of a message whose files cost too much to read", async (context) => {
      const user = await earmark.account({ credits: 5000 });
      const sent = await send(context, user, { files: { "long.txt": "word ".repeat(10_000) } });
      expectBlock(sent, { billingAuthorized: true });
      await expectCancelledFree(user, sent.turnId);
    });

    test("that ends a stream", async (context) => {
      const user = await earmark.account();
      const { message } = earmark.provider.script({ text: "Let me see.", toolCalls: [{ name: "dear" }] });
      const sent = await send(context, user, { message });
      expectBlock(sent, { phase: "running", billingAuthorized: true });
      expect(sent.events.slice(0, 3)).toEqual(["text", "tool_call", "tool_result"]);
      await expectOneCharge(user);
    });
  });

  test("rewinds the text that a server's crash lost", async (context) => {
    const crashing = await Earmark.start({ config: { turns: { lease: "3s" } } });
    context.onTestFinished(() => crashing.stop());
    const [user, restarted] = [await crashing.account(), new Gate()];
    const { message } = crashing.provider.script({ text: ["Never stored", new Gate()] });
    const resume: Fault = (call) => restarted.pass().then(() => call.relay());
    const { program, finish } = await start(context, user, { message, faults: { resume } });
    await until(() => program.stdout.includes('"text"'));
    await crashing.server.restart("SIGKILL");
    restarted.open();
    const { result, events } = await finish();
    expect(result).toMatchObject(ANSWER);
    expect(events).toContain("rewind");
    await expectOneCharge(user);
  });
});
