import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { run } from "../support/index.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** Made by scripts/python-env. */
export const PYTHON = join(ROOT, ".venv/bin/python");

/** Runs a program that must succeed, and gives its output. */
export async function python(source: string, env: NodeJS.ProcessEnv, cwd?: string): Promise<string> {
  const { status, stdout, stderr } = await run(PYTHON, ["-c", source], { env, cwd });
  if (status !== 0) throw new Error(`Python ended with ${status}:\n${stdout}${stderr}`);
  return stdout;
}

/** The fenced examples of one language in a Markdown file. */
export function examplesIn(file: string, language: string): string[] {
  const fences = readFileSync(join(ROOT, file), "utf8").matchAll(/^```(\w+)\n(.*?)^```$/gms);
  return [...fences].filter((fence) => fence[1] === language).map((fence) => fence[2]);
}
