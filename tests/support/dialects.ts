import type { Json } from "./stream.ts";

/** No token is counted twice. */
export interface Usage {
  input: number;
  output: number;
  cached?: number;
  cacheWrite?: number;
}

export interface ToolCall {
  name: string;
  /** A string goes out as it is. */
  arguments?: unknown;
  id?: string;
}

export type Finish = "stop" | "length" | "tool_calls" | "content_filter";

/** How one provider writes a streamed answer. */
export interface Dialect {
  name: "openai" | "anthropic";
  start(usage?: Usage): string;
  text(content: string): string;
  toolCall(index: number, id: string, name: string, fragments: string[]): string;
  end(finish: Finish, usage?: Usage): string;
}

/** One Chat Completions frame. */
export function chunk(delta: object, finish_reason: string | null = null, more: object = {}): string {
  const choices = [{ index: 0, delta, finish_reason }];
  return `data: ${JSON.stringify({ id: "chatcmpl-1", object: "chat.completion.chunk", choices, ...more })}\n\n`;
}

export const DONE = "data: [DONE]\n\n";

export const openai: Dialect = {
  name: "openai",
  start: () => chunk({ role: "assistant", content: "" }),
  text: (content) => chunk({ content }),
  toolCall: (index, id, name, fragments) =>
    chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }) +
    fragments.map((part) => chunk({ tool_calls: [{ index, function: { arguments: part } }] })).join(""),
  end(finish, used) {
    if (!used) return chunk({}, finish) + DONE;
    const usage = {
      prompt_tokens: used.input + (used.cached ?? 0),
      completion_tokens: used.output,
      prompt_tokens_details: { cached_tokens: used.cached ?? 0 },
    };
    return chunk({}, finish) + chunk({}, null, { choices: [], usage }) + DONE;
  },
};

/** One Messages frame. */
export function frame(type: string, fields: Json = {}): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}

const STOP_REASONS = { stop: "end_turn", length: "max_tokens", tool_calls: "tool_use", content_filter: "refusal" };

/** Content comes in numbered blocks, so each answer needs a writer of its own. */
export function anthropic(): Dialect {
  let index = -1;
  let open: string | undefined;
  const close = (): string => (open ? frame("content_block_stop", { index }) : "");
  const begin = (content_block: Json): string => {
    const closed = close();
    [index, open] = [index + 1, content_block.type];
    return closed + frame("content_block_start", { index, content_block });
  };
  const delta = (delta: object): string => frame("content_block_delta", { index, delta });
  return {
    name: "anthropic",
    start(used) {
      const usage = used && {
        input_tokens: used.input,
        cache_read_input_tokens: used.cached ?? 0,
        cache_creation_input_tokens: used.cacheWrite ?? 0,
        output_tokens: 1,
      };
      return frame("message_start", {
        message: { id: "msg_1", type: "message", role: "assistant", content: [], usage },
      });
    },
    text: (text) => (open === "text" ? "" : begin({ type: "text", text: "" })) + delta({ type: "text_delta", text }),
    toolCall: (_, id, name, fragments) =>
      begin({ type: "tool_use", id, name, input: {} }) +
      fragments.map((partial_json) => delta({ type: "input_json_delta", partial_json })).join(""),
    end(finish, used) {
      const usage = used && { input_tokens: null, output_tokens: used.output };
      return (
        close() +
        frame("message_delta", { delta: { stop_reason: STOP_REASONS[finish] }, usage }) +
        frame("message_stop")
      );
    },
  };
}
