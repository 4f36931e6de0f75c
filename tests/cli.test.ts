import { randomUUID } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { everyKindOfTool } from "./support/surfaces.ts";
import {
  ADMIN_KEY,
  BINARY,
  earmarkForFile,
  freePort,
  Gate,
  type Outcome,
  Process,
  run,
  serveHttp,
  type User,
  until,
} from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: (earmark) => ({ ...everyKindOfTool(earmark), limits: { upload_bytes: 1 << 20 } }),
});

const HOSTILE = "\u001b]0;title\u0007\u001b[2J\u009b31m\u202e\b";
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const CONTROLS = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202e]/;

const envOf = (user: Pick<User, "url" | "key">) => ({ EARMARK_URL: user.url, EARMARK_API_KEY: user.key });
const start = (user: User, ...args: string[]) => new Process(BINARY, args, { env: envOf(user) });
const cli = (user: Pick<User, "url" | "key">, ...args: string[]) => run(BINARY, args, { env: envOf(user) });
const lines = ({ stdout }: Outcome) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

async function json(user: Pick<User, "url" | "key">, ...args: string[]) {
  const outcome = await cli(user, ...args, "--json");
  expect(outcome.status, outcome.stderr).toBe(0);
  return lines(outcome).at(-1);
}

async function file(name: string, content: string | Buffer): Promise<string> {
  await writeFile(join(earmark.dir, name), content);
  return join(earmark.dir, name);
}

describe("chat", () => {
  test("streams the answer alone to standard output, with tool cards and the charge beside it", async () => {
    const [user, gate] = [await earmark.account(), new Gate()];
    const calls = { toolCalls: [{ name: "lookup", arguments: { q: "otter" } }] };
    const chat = start(user, "chat", earmark.provider.script(calls, { text: ["你好", gate, " 🙂"] }).message);
    await until(() => chat.stdout === "你好");
    gate.open();
    const { status, stdout, stderr } = await chat.result();
    expect([status, stdout]).toEqual([0, "你好 🙂\n"]);
    expect(stderr).toMatch(/^→ lookup {"q":"otter"}\n✓ lookup {"q":"otter"}\n· charged 0.00104, session \S+\n$/);
  });

  test("without a message, each line is a turn of one conversation, and --session goes on with it", async () => {
    const user = await earmark.account();
    const chat = start(user, "chat");
    chat.child.stdin!.end("\ufefffirst\r\n\r\nsecond");
    expect(await chat.result()).toMatchObject({ status: 0, stdout: "Hello, world.\n".repeat(2) });
    const [{ sessionId }] = (await json(user, "sessions")).sessions;
    await json(user, "chat", "third", "--session", sessionId);
    const said = ["first", "second", "third"].map((text) => `user       ${text}\nassistant  Hello, world.\n`);
    expect((await cli(user, "sessions", "show", sessionId)).stdout).toBe(said.join(""));
    await json(user, "sessions", "delete", sessionId);
    expect((await cli(user, "sessions")).stdout).toBe("None.\n");
  });

  test("attachments reach the model, and a terminal shows their progress", async () => {
    const [user, script] = [await earmark.account(), earmark.provider.script()];
    const files = [await file("résumé 1.txt", "alpha"), await file("b.csv", "beta\n".repeat(20_000))];
    const command = `${BINARY} chat ${script.message} -a '${files[0]}' -a '${files[1]}'`;
    const env = { ...envOf(user), PATH: process.env.PATH, TERM: "xterm" };
    const terminal = await new Process("script", ["-qec", command, "/dev/null"], { env }).result();
    expect(terminal.status, terminal.stdout).toBe(0);
    expect(terminal.stdout).toMatch(/b\.csv .*KiB.*Hello, world\./s);
    expect(JSON.stringify(script.requests[0].body)).toMatch(/résumé 1\.txt.*alpha.*b\.csv.*beta/);
  });

  test.for([
    { answer: "Y\r\n", flags: [], runs: 1 },
    { answer: "no\n", flags: [], runs: 0 },
    { answer: "", flags: [], runs: 0 },
    { answer: "", flags: ["--yes"], runs: 1 },
  ])("an approval answered $answer $flags runs the tool $runs times", async ({ answer, flags, runs }) => {
    const [user, memo] = [await earmark.account(), randomUUID().repeat(20)];
    const script = earmark.provider.script({ toolCalls: [{ name: "wire", arguments: { memo } }] });
    const chat = start(user, "chat", script.message, ...flags);
    if (flags.length === 0) await until(() => chat.stderr.includes(`Allow wire {"memo":"${memo}"}? [y/N]`));
    chat.child.stdin!.end(answer);
    expect((await chat.result()).status).toBe(0);
    expect(earmark.tools.requests.filter(({ raw }) => raw.includes(memo))).toHaveLength(runs);
  });

  test("an approval can be answered from another shell", async () => {
    const user = await earmark.account();
    const chat = start(user, "chat", earmark.provider.script({ toolCalls: [{ name: "wire" }] }).message, "--json");
    const asked = JSON.parse((await until(() => chat.stdout.match(/.*approval_required.*\n/)))[0]);
    await json(user, "turns", "approve", asked.turnId, asked.toolCallId);
    expect(lines(await chat.result()).map(({ type }) => type)).toContain("tool_result");
    expect(earmark.tools.of(asked.turnId)).toHaveLength(1);
  });

  test.for(["Ctrl-C", "a closed pipe"])("%s cancels the turn and releases its money", async (cause) => {
    const [user, gate] = [await earmark.account(), new Gate()];
    const chat = start(user, "chat", earmark.provider.script({ text: ["One", gate, " two", new Gate()] }).message);
    await until(() => chat.stdout === "One");
    if (cause === "Ctrl-C") chat.child.kill("SIGINT");
    else chat.child.stdout!.destroy().on("close", gate.open);
    expect((await chat.result()).status).toBe(1);
    expect(chat.stderr).toMatch(cause === "Ctrl-C" ? /stopped: cancelled, charged 0\.0/ : /^$/);
    await until(async () => (await json(user, "turns")).turns[0].state === "cancelled");
    expect((await user.balance()).held).toBe(0);
  });

  test("a billing block is exit 3, from a 402 or in mid-stream, with the envelope last", async () => {
    const [poor, user] = [await earmark.account({ credits: 0 }), await earmark.account()];
    const script = earmark.provider.script({ toolCalls: [{ name: "dear" }] });
    const outcomes = [await cli(poor, "chat", "Hi", "--json"), await cli(user, "--json", "chat", script.message)];
    const envelope = { reason: "insufficient_credits", requiredAction: "top_up_credits" };
    expect(outcomes.map(({ status }) => status)).toEqual([3, 3]);
    expect(outcomes.map((outcome) => lines(outcome).at(-1))).toMatchObject([
      { ...envelope, billingAuthorized: false },
      { ...envelope, billingAuthorized: true, phase: "running" },
    ]);
    const capped = await cli(user, "chat", "Hi", "--max-charge", "0.000001");
    expect(capped).toMatchObject({ status: 3, stdout: "" });
    expect(capped.stderr).toMatch(/^blocked \(turn_limit_reached\): .*raise turn limit at http\S+\n$/);
  });

  test("at a terminal, a conversation goes on after Ctrl-C and after a failed turn", async () => {
    const env = { ...envOf(await earmark.account()), PATH: process.env.PATH };
    const terminal = new Process("script", ["-qec", `exec ${BINARY} chat`, "/dev/null"], { env });
    const steps: [RegExp, string][] = [
      [/> $/, `${earmark.provider.script({ text: ["One", new Gate()] }).message}\n`],
      [/One$/, "\u0003"],
      [/cancelled.*> $/s, `${earmark.provider.script({ status: 400 }).message}\n`],
      [/error: .*> $/s, "Hi\n"],
      [/Hello, world\..*> $/s, "\u0004"],
    ];
    for (const [shown, typed] of steps) {
      await terminal.waitFor(() => shown.test(terminal.stdout));
      terminal.child.stdin!.write(typed);
    }
    expect((await terminal.result()).status).toBe(0);
  });

  test("a failed turn is exit 1", async () => {
    const failed = await cli(
      await earmark.account(),
      "chat",
      earmark.provider.script({ status: 400 }).message,
      "--json",
    );
    expect(failed.status).toBe(1);
    expect(lines(failed).at(-1).error).toMatchObject({
      code: "provider_error",
      phase: "running",
      billingAuthorized: true,
    });
  });
});

test("text from a model, a tool or a user cannot drive the terminal", async () => {
  const user = await earmark.account();
  const toolCalls = [{ name: "wire", arguments: { note: HOSTILE } }];
  const script = earmark.provider.script({ toolCalls }, { text: ["a\u001b", "[31mb", HOSTILE] });
  const chat = start(user, "chat", `${HOSTILE}${script.message}`);
  chat.child.stdin!.end("y\n");
  const outcomes = [await chat.result()];
  const [{ turnId, sessionId }] = (await json(user, "turns")).turns;
  for (const args of [["sessions"], ["sessions", "show", sessionId], ["turns", "watch", turnId]]) {
    outcomes.push(await cli(user, ...args), await cli(user, ...args, "--json"));
  }
  for (const { status, stdout, stderr } of outcomes)
    expect([status, stdout + stderr]).toEqual([0, expect.not.stringMatching(CONTROLS)]);
  expect(outcomes[0].stdout).toContain("a�[31mb");
  expect(
    lines(outcomes.at(-1)!)
      .map(({ content }) => content)
      .join(""),
  ).toBe(`a\u001b[31mb${HOSTILE}`);
});

test("a wrong URL, key, file or id is one line that says what to do", async () => {
  const user = await earmark.account();
  const website = await serveHttp((_request, _body, response) => response.end("<html>"));
  earmark.defer(() => website.close());
  const [{ url, key }, tooLarge] = [user, await file("large.txt", Buffer.alloc(32 << 20, "a"))];
  const cases: [Outcome, RegExp][] = [
    [await cli({ url: `http://127.0.0.1:${await freePort()}`, key }, "chat", "Hi"), /cannot reach .*EARMARK_URL/],
    [await cli({ url: website.url, key }, "chat", "Hi"), /check the URL/],
    [await cli({ url: website.url, key }, "billing"), /check the URL/],
    [await cli({ url: "localhost:8080", key }, "billing"), /not a URL such as/],
    [await cli({ url: `${url}/v1`, key }, "billing"), /EARMARK_URL/],
    [await cli({ url, key: "wrong" }, "chat", "Hi"), /check EARMARK_API_KEY/],
    [await cli({ url, key: undefined }, "tools"), /set EARMARK_API_KEY/],
    [await cli(user, "admin"), /EARMARK_ADMIN_KEY/],
    [await cli(user, "chat", "Hi", "--attach", "missing.txt"), /cannot attach missing\.txt/],
    [await cli(user, "chat", "Hi", "--attach", earmark.dir), /not a regular file/],
    [await cli(user, "chat", "Hi", "--attach", tooLarge), /1048576/],
    [await cli(user, "turns", "show", ".."), /is no {turnId}/],
  ];
  for (const [{ status, stdout, stderr }, advice] of cases) {
    expect([status, stdout, stderr]).toEqual([1, "", expect.stringMatching(/^error: .*\n$/)]);
    expect(stderr).toMatch(advice);
  }
  expect(await user.balance()).toMatchObject({ balance: 10_000_000, held: 0 });
  for (const args of [["nonsense"], ["chat", "--max-charge", "1,5"], ["serve"]])
    expect((await cli(user, ...args)).status).toBe(2);
});

test("tables show money as decimals, and --json is the API's reply", async () => {
  const user = await earmark.account();
  const { turnId } = await json(user, "chat", "Hi");
  await json(user, "chat", "Again");
  expect(await json(user, "billing")).toEqual(await user.ok("GET", "/v1/billing/balance"));
  expect((await cli(user, "billing")).stdout).toMatch(/^balance +9\.99996\nheld +0\.00\n/);
  expect((await cli(user, "billing", "ledger")).stdout).toMatch(/^AT +KIND +AMOUNT +REFERENCE\n.*charge +-0\.00002 /);
  expect((await cli(user, "billing", "usage")).stdout).toMatch(/model +small +1 +0\.00002/);
  expect((await cli(user, "tools")).stdout).toMatch(/^wire +0\.001 +yes +The wire tool\.$/m);
  expect((await cli(user, "turns", "show", turnId)).stdout).toMatch(/^state +completed$.*^STATE +AT$.*^running /ms);
  expect((await cli(user, "turns", "audit", turnId)).stdout).toContain("model_call");

  const token = (await cli(user, "turns", "list", "--page-size", "1")).stderr.match(/--page-token (\S+)/)![1];
  expect((await json(user, "turns", "list", "--page-token", token)).turns).toMatchObject([{ turnId }]);
});

test("a Vault file is downloaded byte for byte, never over another file", async () => {
  const [user, content] = [await earmark.account(), `a\r\n${HOSTILE}`];
  const script = earmark.provider.script({
    toolCalls: [{ name: "vault_save", arguments: { name: "a.txt", content } }],
  });
  const [, id] = (await cli(user, "chat", script.message)).stderr.match(/a\.txt .*earmark vault get (\S+)/)!;
  expect((await cli(user, "vault", "get", id)).stdout).toBe(content);
  const [kept, fresh] = [await file("kept.txt", "mine"), join(earmark.dir, "fresh.txt")];
  expect((await cli(user, "vault", "get", id, "-o", kept)).status).toBe(1);
  await cli(user, "vault", "get", id, "-o", fresh);
  expect([await readFile(kept, "utf8"), await readFile(fresh, "utf8")]).toEqual(["mine", content]);
  await json(user, "vault", "delete", id);
  expect((await json(user, "vault")).files).toEqual([]);
});

test("an automation is saved from a file and run; without money its run is exit 3", async () => {
  const user = await earmark.account({ credits: 0 });
  const nodes = [{ id: "find", kind: "tool", tool: "lookup", arguments: { q: "{{input.q}}" } }];
  const saved = await file(
    "automation.json",
    `\ufeff${JSON.stringify({ name: "Find", nodes }, null, 1).replaceAll("\n", "\r\n")}`,
  );
  const { automationId } = await json(user, "automations", "create", saved);
  const args = ["automations", "run", automationId, "--input", '{"q": "otter"}'];
  const blocked = await cli(user, ...args, "--json");
  expect([blocked.status, ...lines(blocked)]).toMatchObject([
    3,
    { state: "suspended" },
    { reason: "insufficient_credits" },
  ]);
  expect((await json(user, "automations", "cancel", lines(blocked)[0].runId)).state).toBe("cancelled");
  await user.credit(1_000_000);
  expect((await cli(user, ...args)).stdout).toMatch(/^find +completed +{"q":"otter"}/m);
  expect((await json(user, "automations", "runs", automationId)).runs).toHaveLength(2);

  const adding = start(user, "automations", "add-provider-key", "openai", "Mine");
  adding.child.stdin!.end("sk-customer-key\n");
  expect((await adding.result()).status).toBe(0);
  expect((await cli(user, "automations", "provider-keys")).stdout).toMatch(/openai +Mine/);
});

test("an operator manages an account, its users and its keys", async () => {
  const env = { EARMARK_URL: earmark.url, EARMARK_ADMIN_KEY: ADMIN_KEY, EARMARK_API_KEY: "not-used" };
  const text = async (...args: string[]) => (await run(BINARY, ["admin", ...args], { env })).stdout;
  const admin = (...args: string[]) => json(earmark.admin, "admin", ...args);
  const { accountId } = await admin("create-account", "Acme");
  for (const _ of [1, 2]) await admin("credit", accountId, "2.50", "--idempotency-key", "invoice-1");
  expect(await admin("billing", accountId)).toMatchObject({ balanceMicros: "2500000" });
  expect(await admin("update-account", accountId, "--spending-limit", "1")).toMatchObject({
    spendingLimitMicros: "1000000",
  });
  expect(await admin("update-account", accountId, "--clear", "spendingLimitMicros")).not.toHaveProperty(
    "spendingLimitMicros",
  );

  const { userId } = await admin("create-user", accountId, "Ada", "--permissions", "a,b");
  expect(await text("users", accountId)).toMatch(/Ada +a, b/);
  expect(await admin("update-user", accountId, userId, "--permissions", "")).toMatchObject({ permissions: [] });
  const { apiKey, keyId } = await admin("keys", accountId, userId, "create", "Laptop", "--scopes", "turns,keys");
  const ada = earmark.client(apiKey);
  expect((await cli(ada, "keys")).stdout).toMatch(/Laptop .*turns/);
  const { turnId } = await json(earmark.client((await admin("token", accountId, userId)).token), "chat", "Hi");
  expect(await text("turns", accountId)).toContain(turnId);
  await admin("keys", accountId, userId, "revoke", keyId);
  expect((await cli(ada, "turns")).status).toBe(1);

  expect(await text("usage", "--account", accountId)).toMatch(/Acme +0\.00002 +0\.00001 +0\.00 +0\.00001\ntotal /);
  expect(await text("usage", "--account", accountId, "--csv")).toMatch(/,Acme,/);
  await until(async () => (await text("events")).includes("turn.finished"));
});

test("completions are printed for a shell", async () => {
  const script = `${(await run(BINARY, ["completions", "bash"])).stdout}
    COMP_WORDS=(earmark va); COMP_CWORD=1; _earmark earmark va earmark; echo "\${COMPREPLY[@]}"`;
  expect((await run("bash", [await file("complete.sh", script)])).stdout).toBe("vault\n");
});
