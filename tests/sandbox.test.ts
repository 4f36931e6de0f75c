import { readdir, readFile, readlink } from "node:fs/promises";
import { expect, test } from "vitest";
import { isRunning } from "./support/dev.ts";
import { BINARY, earmarkForFile, freePort, Gate, Process, run, SECRETS, until } from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    tools: { lookup: tools.config("lookup") },
    agents: { default: { tools: ["lookup"], meters: { agent_steps: "0.0001" } } },
  }),
});

const proc = (pid: number, name: string) => readFile(`/proc/${pid}/${name}`, "utf8");

async function expectBare(pid: number) {
  expect(await proc(pid, "environ")).toBe("");
  expect(await proc(pid, "cmdline")).not.toContain(".toml");
  expect(await proc(pid, "status")).toMatch(/NoNewPrivs:\t1/);
  const open = await Promise.all((await readdir(`/proc/${pid}/fd`)).map((fd) => readlink(`/proc/${pid}/fd/${fd}`)));
  expect(open.filter((target) => target.startsWith("/"))).toEqual([]);
}

test("in the sandbox, the configuration file and Postgres are out of reach, and the api is not", async () => {
  const { grpcUrl, configFile } = earmark.server;
  const check = async (url: string) => {
    const flags = ["--api", grpcUrl, "--check-file", configFile, "--check-port", new URL(url).port];
    return JSON.parse((await run(BINARY, ["serve", "--role", "worker", ...flags])).stdout);
  };
  expect(await check(earmark.database.url)).toEqual({ file: "denied", port: "denied" });
  expect(await check(grpcUrl)).toEqual({ file: "denied", port: "allowed" });
});

test("the api's own worker has no environment and no open file", async () => {
  const [worker, ...others] = earmark.server.process.children();
  expect(others).toEqual([]);
  await expectBare(worker);
  expect(earmark.server.logs).not.toContain("sandbox");
});

test("a worker that is given the configuration and the secrets sheds both, and drains on SIGTERM", async () => {
  const [address, listen] = [`127.0.0.1:${await freePort()}`, await freePort()];
  const config = {
    api: { listen: `127.0.0.1:${listen}`, workers: [`http://${address}`] },
  };
  const server = await earmark.prepareServer({ config });
  server.spawn();
  const worker = new Process(BINARY, ["serve", "--role", "worker", "--config", server.configFile], { env: SECRETS });
  earmark.defer(() => worker.destroy());
  await worker.waitFor(() => worker.stderr.includes(address));
  await expectBare(worker.pid);
  const user = (await earmark.account()).at(server);
  await until(async () => (await user.get("/readyz").catch(() => undefined))?.status === 200);
  expect(server.process.children()).toEqual([]);

  const { stream, gate } = await earmark.pausedTurn(user);
  worker.child.kill("SIGTERM");
  await until(async () => (await user.get("/readyz")).status === 503);
  gate.open();
  expect((await stream.end()).last.state).toBe("completed");
  expect(await worker.exited).toBe(0);
});

test("the api's worker comes back when it is killed, outlasts a group's SIGTERM, and ends with the api", async () => {
  const server = await earmark.addServer();
  const [user, gate] = [(await earmark.account()).at(server), new Gate()];
  const [first] = server.process.children();
  const paused = await earmark.pausedTurn(user);
  process.kill(first, "SIGKILL");
  paused.gate.open();
  expect((await paused.stream.end()).text).toBe("One two.");
  const second = await until(() => server.process.children().find((pid) => pid !== first));

  const stream = await user.submit(
    earmark.provider.script({ text: ["One", gate], toolCalls: [{ name: "lookup" }] }).message,
  );
  await stream.event("text");
  server.process.signalGroup("SIGTERM");
  await until(async () => (await user.get("/readyz")).status === 503);
  expect(server.process.children()).toEqual([second]);
  gate.open();
  expect((await stream.end()).last.state).toBe("completed");
  expect(await server.process.exited).toBe(0);
  expect(await isRunning(second)).toBe(false);

  const [third] = (await server.start()).process.children();
  await server.kill("SIGKILL");
  await until(async () => !(await isRunning(third)));
});

test("the worker reports its steps only for a turn that took more than one", async () => {
  const user = await earmark.account();
  const meters = async () => (await user.list("/v1/billing/usage", "records")).filter(({ kind }) => kind === "meter");
  await user.run("Hi");
  expect(await meters()).toEqual([]);
  await earmark.callTool(user, "lookup");
  expect(await meters()).toMatchObject([{ name: "agent_steps", quantity: "2", chargedMicros: "200" }]);
});
