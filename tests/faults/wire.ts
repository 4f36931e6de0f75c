// A client that sends each request until it is answered. It is on node:http, which costs far less CPU than fetch.

import { Agent, type IncomingMessage, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import type { Json } from "../support/index.ts";
import type { Random } from "../support/random.ts";
import { isLast } from "../support/resuming.ts";
import type { View } from "./jobs.ts";

export interface Call {
  method: "GET" | "POST" | "PUT";
  path: string;
  /** A string goes as it is. */
  body?: Json;
  headers?: Record<string, string>;
}

export interface Answer {
  status: number;
  body?: Json;
}

export class OutOfPatience extends Error {}

type OnEvent = (event: Json, id?: string) => void;

/** One customer's calls, each to a gateway picked at random. Some replies are dropped unread. */
export class Wire {
  private static readonly agent = new Agent({ keepAlive: true, maxFreeSockets: 1024 });

  constructor(
    private readonly ports: number[],
    private readonly key: string,
    private readonly random: Random,
    private readonly deadline: number,
    private readonly dropPercent = 0,
  ) {}

  async send(call: Call, statuses = [200]): Promise<Answer> {
    for (;;) {
      const answer = await this.attempt(call, statuses);
      if (answer) return answer;
    }
  }

  /** Reads a turn to its last event. `start` is sent until an event arrives; after that the stream is resumed. */
  async read(turnId: string, start?: Call, statuses = [200, 402]): Promise<Answer & { view: View }> {
    const view: View = { text: "", events: [] };
    const approvals: Promise<unknown>[] = [];
    let lastId: string | undefined;
    const onEvent: OnEvent = (event, id) => {
      lastId = id;
      if (event.type === "text") view.text += event.content;
      else if (event.type === "rewind") view.text = event.content;
      else view.events.push(event);
      if (event.type === "approval_required" && start) approvals.push(this.approve(event));
    };
    while (!isLast(view.events.at(-1))) {
      const headers: Call["headers"] = lastId ? { "last-event-id": lastId } : {};
      const resume: Call = { method: "GET", path: `/v1/turns/${turnId}/events`, headers };
      const answer = await this.attempt(lastId || !start ? resume : start, statuses, onEvent).catch(async (error) => {
        const failed = (await Promise.all(approvals)).find((outcome) => outcome instanceof Error);
        error.message += ` after ${JSON.stringify(view)} ${failed ?? ""}`;
        throw error;
      });
      if (answer?.status === 402) view.events.push({ type: "billing_required", ...answer.body });
      if (answer && answer.status !== 200) return { ...answer, view };
    }
    for (const error of await Promise.all(approvals)) if (error instanceof Error) throw error;
    return { status: 200, view };
  }

  /** A turn that has been stopped meanwhile takes no approval. */
  private approve({ turnId, toolCallId }: Json): Promise<unknown> {
    const path = `/v1/turns/${turnId}/approvals/${toolCallId}`;
    return this.send({ method: "POST", path, body: { approved: true } }, [200, 409]).catch((error) => error);
  }

  /** Gives nothing, after a pause, if the call should be sent again. */
  private async attempt(call: Call, statuses: number[], onEvent?: OnEvent): Promise<Answer | undefined> {
    if (Date.now() > this.deadline) throw new OutOfPatience(`no answer to ${call.method} ${call.path}`);
    const answer = await this.exchange(call, onEvent);
    if (!answer || answer.status === 503 || answer.status === 429)
      return sleep(this.random.between(20, 150), undefined);
    if (statuses.includes(answer.status)) return answer;
    throw new Error(`${call.method} ${call.path}: ${answer.status} ${JSON.stringify(answer.body)}`);
  }

  private exchange({ method, path, body, headers }: Call, onEvent?: OnEvent): Promise<Answer | undefined> {
    const port = this.random.pick(this.ports);
    const drop = this.random.percent(this.dropPercent) && this.random.pick(["head", "rest"]);
    const allHeaders = { authorization: `Bearer ${this.key}`, ...headers };
    return new Promise((resolve) => {
      const outgoing = request({ host: "127.0.0.1", port, method, path, headers: allHeaders, agent: Wire.agent });
      const timer = setTimeout(() => outgoing.destroy(), this.deadline - Date.now() + 1);
      const finish = (answer?: Answer): void => {
        clearTimeout(timer);
        resolve(answer);
      };
      outgoing.on("error", () => finish());
      outgoing.on("response", (response) => {
        const hangUp = (): void => {
          finish();
          outgoing.destroy();
        };
        if (drop === "head") return hangUp();
        collect(response, onEvent, finish);
        if (drop === "rest") response.once("data", hangUp);
      });
      outgoing.end(typeof body === "string" ? body : JSON.stringify(body));
    });
  }
}

function collect(response: IncomingMessage, onEvent: OnEvent | undefined, finish: (answer?: Answer) => void): void {
  const streams = response.headers["content-type"] === "text/event-stream";
  const parser = streams && createParser({ onEvent: ({ data, id }) => onEvent?.(JSON.parse(data), id) });
  let text = "";
  response.setEncoding("utf8").on("data", (piece) => {
    if (parser) parser.feed(piece);
    else text += piece;
  });
  response.on("end", () => finish({ status: response.statusCode ?? 0, body: text && JSON.parse(text) }));
  response.on("error", () => {}).on("close", () => finish());
}
