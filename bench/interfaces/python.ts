import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { PYTHON } from "../../tests/clients/python.ts";
import { type Json, Process } from "../../tests/support/index.ts";
import type { Caller } from "../support/http.ts";
import { type Interface, stopped } from "./interface.ts";
import { environment } from "./programs.ts";

/** One interpreter serves every call, so that its start is not counted. */
export async function python(caller: Caller): Promise<Interface> {
  const script = fileURLToPath(new URL("python_calls.py", import.meta.url));
  const program = new Process(PYTHON, [script], { env: environment(caller) });
  const lines = createInterface({ input: program.child.stdout as Readable })[Symbol.asyncIterator]();
  async function call(...request: string[]): Promise<Json> {
    program.child.stdin?.write(`${JSON.stringify(request)}\n`);
    const { done, value } = await lines.next();
    if (done) throw new Error(`Python ended:\n${(await program.result()).stderr}`);
    return JSON.parse(value);
  }
  await call("balance");
  return {
    send: (message) => call("send", message),
    upload: (message, path) => call("send", message, path),
    download: (id) => call("download", id),
    async run(id) {
      const runId = await call("start", id);
      return stopped(() => call("state", runId));
    },
    balance: () => call("balance"),
    listTurns: () => call("list"),
    close: () => program.destroy(),
  };
}
