import { chown, copyFile, readdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { codeBlocks, folderForTest, isRunning, spawnDev, startDev } from "./support/dev.ts";
import { BINARY, freePort, Gate, Provider, run, sendJson, serveHttp, until } from "./support/vitest.ts";

const isRoot = process.getuid!() === 0;
const NOBODY = 65534;

async function postmaster(folder: string) {
  const lines = (await readFile(join(folder, "earmark-data/postgres/postmaster.pid"), "utf8")).split("\n");
  return { pid: Number(lines[0]), port: Number(lines[3]) };
}

async function providerForTest() {
  const provider = await Provider.start();
  onTestFinished(() => provider.close());
  return provider;
}

describe("with no set-up", () => {
  test("the printed curl command runs a paid turn, and the scripted model shows the tools", async () => {
    const { process: dev, url, user, admin } = await startDev(await folderForTest());
    const curl = await run("sh", ["-c", dev.stdout.match(/curl .*/)![0]]);
    const events = [...curl.stdout.matchAll(/^data: (.*)/gm)].map(([, data]) => JSON.parse(data));
    expect(events.map(({ content }) => content).join("")).toMatch(/^I am a scripted model.*"Hello!"/);
    const charged = Number(events.at(-1).chargedMicros);
    expect(charged).toBeGreaterThan(0);
    expect(await user.balance()).toMatchObject({ balance: 10_000_000 - charged, held: 0 });
    expect(dev.stdout).toContain(`${url}/#key=${user.key}&admin=${admin.key}`);

    const [file] = (await user.run("Save 你好, world")).all("vault_file");
    expect((await user.get(`/v1/vault/files/${file.vaultFileId}/content`)).body).toBe("你好, world");
    expect((await user.run("list")).text).toContain("note.txt");
    expect((await user.run("time")).all("tool_result")[0].result.utc).toMatch(/^\d{4}-.*Z$/);
    const email = await user.submit("email Hi");
    const asked = await email.event("approval_required");
    await user.approve(asked.turnId, asked.toolCallId);
    expect((await email.end()).text).toContain("nothing was sent");
    expect(dev.stderr).toBe("");
  });

  test("the guide's commands run", async () => {
    const cwd = await folderForTest();
    const { url, user, admin } = await startDev(cwd);
    await symlink(BINARY, join(cwd, "earmark"));
    const keys = { EARMARK_URL: url, EARMARK_API_KEY: user.key, EARMARK_ADMIN_KEY: admin.key };
    const [commands] = await codeBlocks("docs/guides/cli.md", "sh");
    const env = { PATH: `${cwd}:${process.env.PATH}`, ...keys };
    const { status, stdout, stderr } = await run("bash", ["-euo", "pipefail", "-c", commands], { cwd, env });
    expect(status, stderr).toBe(0);
    for (const shown of ["Revenue rose", "note.txt", "Write about otters.", "20.00"]) expect(stdout).toContain(shown);
  });

  test("the Rust client's README example runs", async () => {
    const { url, user } = await startDev(await folderForTest());
    const source = await readFile(new URL("../clients/rust/examples/quickstart.rs", import.meta.url), "utf8");
    expect(await codeBlocks("clients/rust/README.md", "rust,no_run")).toEqual([source]);
    const env = { EARMARK_URL: url, EARMARK_API_KEY: user.key };
    const { stdout } = await run(join(dirname(BINARY), "examples/quickstart"), [], { env });
    expect(stdout).toMatch(/^I am a scripted model.*charged \d+ micros\n$/s);
  });
});

describe("the embedded Postgres", () => {
  test.for([{ who: "as this user" }, ...(isRoot ? [{ who: "as a user that is not root", uid: NOBODY }] : [])])(
    "keeps its data through kill -9 and a restart, $who",
    async ({ uid }: { who: string; uid?: number }) => {
      const folder = await folderForTest();
      const binary = uid ? join(folder, "earmark") : BINARY;
      if (uid) await Promise.all([copyFile(BINARY, binary), chown(folder, uid, uid)]);
      const start = () => startDev(folder, [], { uid, gid: uid }, binary);
      const first = await start();
      const { turnId, chargedMicros } = (await first.user.run("Hello")).last;
      const children = first.process.children();
      expect(children).toHaveLength(2);

      await first.process.kill("SIGKILL");
      for (const pid of children) await until(async () => !(await isRunning(pid)));
      const second = await start();
      expect([second.user.key, second.admin.key]).toEqual([first.user.key, first.admin.key]);
      expect(await second.user.turn(turnId)).toMatchObject({ state: "completed", chargedMicros });

      const { pid } = await postmaster(folder);
      expect(await second.process.kill("SIGTERM")).toBe(0);
      expect(await isRunning(pid)).toBe(false);
      expect((await (await start()).user.balance()).balance).toBe(10_000_000 - Number(chargedMicros));
    },
  );

  test("is durable, wants its password, and comes back when it is killed", async () => {
    const folder = await folderForTest();
    const { user } = await startDev(folder);
    const secrets = join(folder, "earmark-data/secrets");
    const modes = (await readdir(secrets)).map(async (name) => (await stat(join(secrets, name))).mode & 0o777);
    expect(await Promise.all(modes)).toEqual(Array(5).fill(0o600));

    const { pid, port } = await postmaster(folder);
    const client = (password: string) =>
      new pg.Client({ host: "127.0.0.1", port, user: "earmark", database: "postgres", password });
    await expect(client("wrong").connect()).rejects.toThrow("password authentication failed");
    const database = client((await readFile(join(secrets, "postgres_password"), "utf8")).trim());
    await database.connect();
    const { rows } = await database.query(
      "SELECT current_setting(n) AS v FROM unnest('{fsync,synchronous_commit}'::text[]) n",
    );
    await database.end();
    expect(rows).toEqual([{ v: "on" }, { v: "on" }]);

    process.kill(pid, "SIGKILL");
    await until(async () => (await postmaster(folder).catch(() => ({ pid }))).pid !== pid);
    await until(async () => (await user.run("Hello")).last?.state === "completed");
  });

  test("an orphan is stopped, and a stale process id is not mistaken for one", async () => {
    const folder = await folderForTest();
    const first = await startDev(folder);
    const orphan = await postmaster(folder);
    const family = await readFile(`/proc/${orphan.pid}/task/${orphan.pid}/children`, "utf8");
    for (const pid of family.trim().split(" ")) {
      const name = await readFile(`/proc/${pid}/comm`, "utf8").catch(() => "ended");
      if (name === "sh\n") process.kill(Number(pid), "SIGKILL");
    }
    await first.process.kill("SIGKILL");
    expect(await isRunning(orphan.pid)).toBe(true);
    const second = await startDev(folder);
    expect(await isRunning(orphan.pid)).toBe(false);

    const pidFile = join(folder, "earmark-data/postgres/postmaster.pid");
    const stale = await readFile(pidFile, "utf8");
    await second.process.kill("SIGTERM");
    const bystander = await startDev(await folderForTest());
    await writeFile(pidFile, stale.replace(/^\d+/, `${bystander.process.pid}`));
    for (const { user } of [await startDev(folder), bystander])
      expect((await user.run("Hi")).last.state).toBe("completed");
  });

  test("init's file works with migrate, serve and verify, whether or not the server runs", async () => {
    const cwd = await folderForTest();
    const earmark = (...args: string[]) => run(BINARY, args, { cwd, env: { PATH: process.env.PATH } });
    const exports = [...(await earmark("init")).stdout.matchAll(/export (\w+)=(\w+)/g)];
    const env = { ...Object.fromEntries(exports.map(([, name, value]) => [name, value])), OPENAI_API_KEY: "unused" };
    expect(await earmark("init")).toMatchObject({ status: 1, stderr: expect.stringContaining("cannot create") });
    expect((await earmark("config", "check")).status).toBe(0);
    expect(await earmark("verify")).toMatchObject({ status: 1, stderr: expect.stringContaining("nothing to verify") });
    for (const command of ["migrate", "verify"]) expect(await earmark(command)).toMatchObject({ status: 0 });

    const server = spawnDev(cwd, ["serve", "--config", "earmark.toml"], { env });
    await server.waitFor(() => server.stderr.includes('"role":"gateway"'));
    for (const command of ["migrate", "verify"]) expect(await earmark(command)).toMatchObject({ status: 0 });
    const rival = await spawnDev(cwd).result();
    expect(rival).toMatchObject({ status: 1, stderr: expect.stringContaining("another earmark is using") });
    expect(server.alive).toBe(true);
  });
});

describe("its model", () => {
  test.for([
    ["OPENAI", "openai", "gpt-4.1-mini"],
    ["ANTHROPIC", "anthropic", "claude-haiku-4-5"],
  ])("comes from %s_API_KEY", async ([prefix, dialect, model]) => {
    const provider = await providerForTest();
    const env = { [`${prefix}_API_KEY`]: "sk-demo", [`${prefix}_BASE_URL`]: provider.url };
    const { user } = await startDev(await folderForTest(), [], { env });
    expect((await user.run("Hi")).text).toBe("Hello, world.");
    expect(provider.requests).toMatchObject([{ dialect, body: { model } }]);
    expect(JSON.stringify(provider.requests[0].headers)).toContain("sk-demo");
  });

  test("is a local server's first, with a small context and no tools", async () => {
    const provider = await providerForTest();
    const local = await serveHttp(async ({ url }, body, response) => {
      if (url === "/v1/models") return sendJson(response, { data: [{ id: "tiny.gguf" }] });
      const answer = await fetch(`${provider.url}/chat/completions`, { method: "POST", body: `${body}` });
      response.writeHead(200, { "content-type": "text/event-stream" }).end(await answer.text());
    });
    onTestFinished(() => local.close());
    const args = ["dev", "--context-tokens", "2048", "--no-tools"];
    const { user } = await startDev(await folderForTest(), args, { env: { EARMARK_MODEL_URL: local.url } });
    expect((await user.run("Hi")).text).toBe("Hello, world.");
    expect(provider.requests).toMatchObject([{ maxTokens: 512, body: { model: "tiny.gguf" } }]);
    expect(provider.requests[0].body.tools).toBeUndefined();
  });
});

test("Ctrl-C, which reaches the whole process group, lets a running turn finish", async () => {
  const [provider, gate] = [await providerForTest(), new Gate()];
  const args = ["dev", "--model-url", provider.url, "--model", "any"];
  const { process: dev, user } = await startDev(await folderForTest(), args);
  const script = provider.script({ text: ["One", gate], toolCalls: [{ name: "current_time" }] }, { text: " two." });
  const stream = await user.submit(script.message);
  await stream.event("text");
  dev.signalGroup("SIGINT");
  await until(async () => (await user.get("/readyz")).status === 503);
  gate.open();
  expect((await stream.end()).last).toMatchObject({ state: "completed" });
  expect(await dev.exited).toBe(0);
  expect(dev.stderr).toBe("");
});

test("a port in use, or a model server that is not there, is named with its remedy", async () => {
  const taken = await serveHttp(() => {});
  onTestFinished(() => taken.close());
  const [cwd, env] = [await folderForTest(), { EARMARK_GATEWAY__LISTEN: `127.0.0.1:${taken.port}` }];
  expect((await spawnDev(cwd, [], { env }).result()).stderr).toMatch(
    /^error: cannot listen.*EARMARK_GATEWAY__LISTEN.*\n$/,
  );
  const absent = spawnDev(cwd, ["dev", "--model-url", `http://127.0.0.1:${await freePort()}`]);
  expect((await absent.result()).stderr).toMatch(/^error: no model at .*check --model-url.*\n$/);
});
