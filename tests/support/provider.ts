import { randomUUID } from "node:crypto";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { anthropic, type Dialect, type Finish, openai, type ToolCall, type Usage } from "./dialects.ts";
import { type Listener, sendJson, serveHttp } from "./network.ts";
import { promptFault } from "./prompt-rules.ts";
import type { Json } from "./stream.ts";
import { Gate } from "./waiting.ts";

export interface Answer {
  /** One delta for each string. At a gate the stream waits. */
  text?: string | (string | Gate)[];
  toolCalls?: ToolCall[];
  /** 10 in and 5 out if left out; null reports none. */
  usage?: Usage | null;
  finish?: Finish;
  /** Closes the connection in place of the last frames. */
  cut?: boolean;
  /** The exact writes of the body, in place of all the above. */
  raw?: (string | Uint8Array | Gate)[];
  /** Refuses the request with this status and `error`. */
  status?: number;
  error?: object;
  headers?: Record<string, string>;
}

export type Step = Answer | ((request: ModelRequest) => Answer | Promise<Answer>);

export interface ModelRequest {
  dialect: Dialect["name"];
  headers: IncomingHttpHeaders;
  body: Json;
  /** The text of the last user message that has any. */
  message: string;
  maxTokens: number;
  /** What was served: the text so far, and the usage once the answer is whole. */
  text: string;
  usage?: Usage;
  /** Whether the reply is over, by its end or by either side's hanging up. */
  closed: boolean;
}

export interface Script {
  /** Send this, alone or within a longer message, to get the script's answers. */
  message: string;
  requests: ModelRequest[];
}

function lastUserText(messages: Json[]): string {
  const textOf = ({ content }: Json): string =>
    typeof content === "string" ? content : content.map((part: Json) => part.text ?? "").join("");
  return (
    messages
      .filter(({ role }) => role === "user")
      .map(textOf)
      .findLast(Boolean) ?? ""
  );
}

/** A model provider that speaks both Chat Completions and Anthropic's Messages, and refuses what they refuse. */
export class Provider {
  readonly requests: ModelRequest[] = [];
  /** Answers a message with no script, or whose script has run out. */
  fallback: Step = { text: ["Hello", ", world."] };
  private readonly scripts = new Map<string, Script & { steps: Step[] }>();
  private listener!: Listener;

  static async start(): Promise<Provider> {
    const provider = new Provider();
    provider.listener = await serveHttp(({ url, headers }, body, response) =>
      provider.serve(url?.endsWith("/messages") ? anthropic() : openai, headers, JSON.parse(`${body}`), response),
    );
    return provider;
  }

  get url(): string {
    return `${this.listener.url}/v1`;
  }

  /** One step for each request, retries included. */
  script(...steps: Step[]): Script {
    const script = { message: `script-${randomUUID().slice(-12)}`, requests: [], steps };
    this.scripts.set(script.message, script);
    return script;
  }

  close(): Promise<void> {
    return this.listener.close();
  }

  private async serve(dialect: Dialect, headers: IncomingHttpHeaders, body: Json, response: ServerResponse) {
    const [message, maxTokens] = [lastUserText(body.messages), body.max_tokens ?? body.max_completion_tokens];
    const request: ModelRequest = { dialect: dialect.name, headers, body, message, maxTokens, text: "", closed: false };
    response.on("close", () => {
      request.closed = true;
    });
    const script = this.scripts.get(message.match(/script-[0-9a-f]{12}/g)?.at(-1) ?? "");
    this.requests.push(request);
    script?.requests.push(request);

    const fault = promptFault(dialect.name, body);
    if (fault) {
      console.error(`The scripted provider refused a prompt: ${fault}`);
      return sendJson(response, { error: { type: "invalid_request_error", message: fault } }, 400);
    }
    const step = script?.steps.shift() ?? this.fallback;
    const answer = typeof step === "function" ? await step(request) : step;
    response.setHeaders(new Headers(answer.headers));
    if (answer.status) return sendJson(response, { error: answer.error ?? { message: "Refused." } }, answer.status);

    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    for (const part of answer.raw ?? frames(dialect, answer, request)) {
      await (part instanceof Gate ? part.pass() : new Promise((written) => response.write(part, written)));
      if (request.closed) return;
    }
    if (answer.cut) response.destroy();
    else response.end();
  }
}

function* frames(dialect: Dialect, answer: Answer, request: ModelRequest): Generator<string | Gate> {
  const { text = [], toolCalls = [], usage = { input: 10, output: 5 } } = answer;
  yield dialect.start(usage ?? undefined);
  for (const part of [text].flat()) {
    if (typeof part === "string") request.text += part;
    yield part instanceof Gate ? part : dialect.text(part);
  }
  for (const [index, { id = `call_${randomUUID().slice(-12)}`, name, arguments: value = {} }] of toolCalls.entries()) {
    const json = typeof value === "string" ? value : JSON.stringify(value);
    yield dialect.toolCall(index, id, name, [json.slice(0, 2), json.slice(2)]);
  }
  if (answer.cut) return;
  request.usage = usage ?? undefined;
  yield dialect.end(answer.finish ?? (toolCalls.length > 0 ? "tool_calls" : "stop"), request.usage);
}
