import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BINARY, earmarkForFile, finished, run } from "./support/vitest.ts";

const earmark = await earmarkForFile({
  env: { EARMARK_TURNS__HOLD: "0.5" },
  config: ({ tools }) => ({ turns: { hold: "0.1" }, tools: { lookup: tools.config("lookup") } }),
});
const { server } = earmark;

const check = async (changes) => {
  const { status, stdout, stderr } = await server.command(["config", "check"], changes);
  return { status, output: stdout + stderr };
};
const small = (settings) => ({ models: { small: settings } });

test("a good file passes the check", async () => {
  expect((await check()).status).toBe(0);
});

test.each([
  [{ databse: { url: "x" } }, "databse"],
  [{ turns: { submit_windw: "1m" } }, "turns.submit_windw"],
  [{ turns: { run_deadline: "soon" } }, "turns.run_deadline"],
  [{ turns: { max_steps: 0 } }, "turns.max_steps"],
  [{ turns: { sweep_interval: "0s" } }, "turns.sweep_interval"],
  [{ gateway: { listen: "nowhere" } }, "gateway.listen"],
  [{ providers: { openai: { kind: "other" } } }, "providers.openai.kind"],
  [small({ price: undefined }), /models\.small.*price/],
  [small({ price: { output: undefined } }), /models\.small\.price.*output/],
  [small({ price: { input: "-1" } }), "models.small.price.input"],
  [small({ price: { input: 1.5 } }), "models.small.price.input"],
  [small({ price: { input: "1,50" } }), "models.small.price.input"],
  [small({ price: { input: "0.0000001" } }), "models.small.price.input"],
  [small({ price: { input: "99999999999999999999" } }), "models.small.price.input"],
  [small({ provider: "missing" }), "models.small.provider"],
  [small({ max_output_tokens: 0 }), "models.small.max_output_tokens"],
  [{ agents: { default: { model: "missing" } } }, "agents.default.model"],
  [{ agents: { default: { tools: ["missing"] } } }, "agents.default.tools"],
  [{ tools: { lookup: { input_schema: "{" } } }, "tools.lookup.input_schema"],
  [{ tools: { lookup: { input_schema: '{"type":"thing"}' } } }, "tools.lookup.input_schema"],
  [{ tools: { lookup: { url: "not a URL" } } }, "tools.lookup.url"],
])("%j is a mistake at %s", async (changes, key) => {
  expect(await check(changes)).toEqual({ status: 1, output: expect.stringMatching(key) });
});

test("every mistake is named at once", async () => {
  const { output } = await check({ ...small({ provider: "missing" }), agents: { claude: { model: "missing" } } });
  expect(output).toContain("models.small.provider");
  expect(output).toContain("agents.claude.model");
});

test.each([
  ["a model with no price", { config: small({ price: undefined }) }, "price"],
  ["no admin key", { env: { EARMARK_ADMIN_KEY: undefined } }, "EARMARK_ADMIN_KEY"],
  ["a short token secret", { env: { EARMARK_TOKEN_SECRET: "hunter2" } }, "EARMARK_TOKEN_SECRET"],
  ["no provider key", { env: { PROVIDER_KEY: undefined } }, "PROVIDER_KEY"],
  ["a mistyped override", { env: { EARMARK_TURNS__HOLDD: "1" } }, /holdd/i],
  ["a port that is taken", { config: { gateway: server.config.gateway } }, server.config.gateway.listen],
])("the server does not start with %s", async (_, options, cause) => {
  const process = (await earmark.prepareServer(options)).spawn();
  expect(await process.exited).toBe(1);
  const { stderr } = await process.result();
  expect(stderr).toMatch(cause);
  expect(stderr).not.toContain("hunter2");
});

test("the environment overrides the file", async () => {
  expect((await (await earmark.account()).reserve()).heldMicros).toBe("500000");
});

test("a file with a byte-order mark and CRLF is as good, and a missing or broken one is named", async () => {
  const file = join(earmark.dir, "saved.toml");
  const checkFile = () => run(BINARY, ["config", "check", "--config", file], { env: server.env });
  expect(await checkFile()).toMatchObject({ status: 1, stderr: expect.stringContaining("saved.toml") });
  writeFileSync(file, "[turns\n");
  expect(await checkFile()).toMatchObject({ status: 1, stderr: expect.stringContaining("line 1") });
  writeFileSync(file, `\uFEFF${readFileSync(server.configFile, "utf8").replaceAll("\n", "\r\n")}`);
  expect(await checkFile()).toMatchObject({ status: 0 });
});

test("migrating again changes nothing", async () => {
  const user = await earmark.account();
  expect((await server.command(["migrate"])).status).toBe(0);
  expect((await user.run("Hi")).last).toMatchObject(finished(20));
});
