import { existsSync } from "node:fs";
import { PYTHON } from "../../tests/clients/python.ts";
import type { User } from "../../tests/support/index.ts";
import { aiSdk, openai } from "./compatible.ts";
import { grpc } from "./grpc.ts";
import { http } from "./http.ts";
import type { Interface } from "./interface.ts";
import { mcpOverHttp, mcpOverStdio } from "./mcp.ts";
import { cli, RUST_EXAMPLE, rust } from "./programs.ts";
import { python } from "./python.ts";
import { typescript } from "./typescript.ts";

type Connect = (user: User, grpcUrl: string) => Interface | Promise<Interface>;

const INTERFACES: [name: string, connect: Connect, needs?: string][] = [
  ["HTTP", http],
  ["gRPC", grpc],
  ["OpenAI", openai],
  ["AI SDK", aiSdk],
  ["MCP HTTP", mcpOverHttp],
  ["MCP stdio", mcpOverStdio],
  ["CLI", cli],
  ["Rust", rust, RUST_EXAMPLE],
  ["TypeScript", typescript],
  ["Python", python, PYTHON],
];

export async function eachInterface(
  user: User,
  grpcUrl: string,
  visit: (name: string, through: Interface) => Promise<void>,
): Promise<void> {
  for (const [name, connect, needs] of INTERFACES) {
    if (needs && !existsSync(needs)) {
      console.log(`\n${name} is left out, because ${needs} has not been built.`);
      continue;
    }
    const through = await connect(user, grpcUrl);
    await visit(name, through)
      .catch((cause) => Promise.reject(new Error(`${name} failed`, { cause })))
      .finally(through.close);
  }
}
