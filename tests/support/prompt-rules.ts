import type { Json } from "./stream.ts";

interface Message {
  empty: boolean;
  calls: { id: string; name: string; input: unknown }[];
  results: string[];
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function fromOpenai({ role, content, tool_calls = [], tool_call_id }: Json): Message {
  return {
    empty: role !== "tool" && !content?.length && tool_calls.length === 0,
    calls: tool_calls.map((call: Json) => ({ ...call.function, id: call.id, input: parsed(call.function.arguments) })),
    results: role === "tool" ? [tool_call_id] : [],
  };
}

function fromAnthropic({ content }: Json): Message {
  const blocks: Json[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
  return {
    empty: blocks.length === 0 || blocks.some(({ type, text }) => type === "text" && !text.trim()),
    calls: blocks.filter(({ type }) => type === "tool_use"),
    results: blocks.filter(({ type }) => type === "tool_result").map((block) => block.tool_use_id),
  };
}

/** Why the real provider would answer this request with a 400, if it would. */
export function promptFault(dialect: "openai" | "anthropic", body: Json): string | undefined {
  const name = /^[\w-]{1,64}$/;
  const badTool = body.tools?.find((tool: Json) => !name.test((tool.function ?? tool).name));
  if (badTool) return `bad tool name in ${JSON.stringify(badTool)}`;

  const messages: Message[] = body.messages.map(dialect === "openai" ? fromOpenai : fromAnthropic);
  const [open, seen] = [new Set<string>(), new Set<string>()];
  for (const [index, { empty, calls, results }] of messages.entries()) {
    if (empty) return `message ${index} is empty`;
    for (const id of results) if (!open.delete(id)) return `result ${id} answers no call`;
    if (results.length === 0 && open.size > 0) break;
    for (const call of calls) {
      if (!(dialect === "openai" ? /^.{1,40}$/ : /^[\w-]+$/).test(call.id)) return `bad call id ${call.id}`;
      if (dialect === "anthropic" && seen.has(call.id)) return `call id ${call.id} is used twice`;
      if (!name.test(call.name)) return `bad tool name ${call.name}`;
      if (call.input?.constructor !== Object) return `the arguments of ${call.id} are not a JSON object`;
      open.add(call.id);
      seen.add(call.id);
    }
  }
  return open.size > 0 ? `no result for ${[...open]}` : undefined;
}
