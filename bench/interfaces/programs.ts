// The interfaces that start a program for each call.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { BINARY, type Json, Process } from "../../tests/support/index.ts";
import type { Caller } from "../support/http.ts";
import { KB } from "../support/options.ts";
import { type Interface, lengthOf } from "./interface.ts";

export const RUST_EXAMPLE = process.env.EARMARK_RUST_SEND ?? join(dirname(BINARY), "examples/send");

export function environment({ url, key }: Caller): Record<string, string> {
  return { EARMARK_URL: url, EARMARK_API_KEY: `${key}` };
}

async function output(caller: Caller, command: string, args: string[], input?: string): Promise<string> {
  const program = new Process(command, args, { env: environment(caller) });
  program.child.stdin?.end(input);
  const { status, stdout, stderr } = await program.result();
  if (status !== 0) throw new Error(`${command} ended with ${status}:\n${stdout}${stderr}`);
  return stdout;
}

function lastLine(text: string): Json {
  return JSON.parse(text.trim().split("\n").at(-1) ?? "");
}

export function cli(caller: Caller): Interface {
  const earmark = (...args: string[]): Promise<string> => output(caller, BINARY, args);
  return {
    send: (message) => output(caller, BINARY, ["chat"], `${message}\n`),
    upload: (message, path) => earmark("chat", message, "--attach", path),
    async download(id) {
      const child = spawn(BINARY, ["vault", "get", id], {
        env: environment(caller),
        stdio: ["ignore", "pipe", "inherit"],
      });
      return (await Promise.all([lengthOf(child.stdout), once(child, "exit")]))[0];
    },
    run: async (id) => lastLine(await earmark("automations", "run", id, "--json")).state,
    balance: () => earmark("billing", "balance"),
    listTurns: () => earmark("turns", "list"),
  };
}

/** The client's `send` example, which takes its message as an argument. The CLI and MCP use the rest of the client. */
export function rust(caller: Caller): Interface {
  const send = async (...args: string[]): Promise<string> =>
    lastLine(await output(caller, RUST_EXAMPLE, args)).result.text;
  return { send, upload: send, most: { message: 128 * KB } };
}
