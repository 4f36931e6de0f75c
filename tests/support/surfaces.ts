import type { Config } from "./config.ts";
import type { Earmark } from "./earmark.ts";

/** An agent with a tool for each thing that a client must show: a result, an approval, a block and a file. */
export function everyKindOfTool({ tools }: Earmark): Config {
  const [wire, dear] = [tools.config("wire", { approval: true }), tools.config("dear", { price: "100" })];
  return {
    tools: { lookup: tools.config("lookup"), wire, dear },
    agents: { default: { tools: ["lookup", "wire", "dear", "vault_save"] } },
  };
}
