// Messages stay in their binary form here. The tests' client goes through JSON, which would be most of the time.

import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { type Json, rpcs } from "../../tests/support/index.ts";
import type { Caller } from "../support/http.ts";
import { type Interface, stopped } from "./interface.ts";

export function grpc({ key }: Caller, baseUrl: string): Interface {
  const [methods, sessionManager] = [rpcs(), new Http2SessionManager(baseUrl)];
  const transport = createGrpcTransport({ baseUrl, sessionManager });
  const metadata = { authorization: `Bearer ${key}` };

  async function replies(name: string, requests: Iterable<object> | AsyncIterable<object>): Promise<Json[]> {
    const reply = await transport.stream(
      methods.get(name) as Json,
      undefined,
      undefined,
      metadata,
      Readable.from(requests),
    );
    const messages: Json[] = [];
    for await (const message of reply.message) messages.push(message);
    return messages;
  }

  const call = async (name: string, request: object = {}): Promise<Json> => (await replies(name, [request]))[0];

  async function answer(name: string, request: object): Promise<string> {
    const events = (await replies(name, [request])).map(({ event }) => event);
    if (events.at(-1).case !== "done") throw new Error(`${name} ended with ${events.at(-1).case}`);
    return events.map(({ value }) => value.content ?? "").join("");
  }

  const runState = methods.get("AutomationService/GetRun")?.output.field.state.enum;
  return {
    send: (message) => answer("TurnService/SubmitTurn", { message }),
    async upload(message, path) {
      const { turnId, idempotencyKey } = await call("TurnService/CreateTurn");
      async function* parts(): AsyncGenerator<object> {
        yield { turnId, idempotencyKey, name: "report.txt" };
        for await (const data of createReadStream(path)) yield { data };
      }
      await replies("TurnService/UploadFile", parts());
      await answer("TurnService/CommitMessage", { turnId, idempotencyKey, message });
    },
    download: async (vaultFileId) =>
      (await replies("VaultService/DownloadVaultFile", [{ vaultFileId }])).reduce(
        (sum, { data }) => sum + data.length,
        0,
      ),
    async run(automationId) {
      const { runId } = await call("AutomationService/StartRun", { automationId, idempotencyKey: randomUUID() });
      return stopped(async () => {
        const { state } = await call("AutomationService/GetRun", { runId });
        return `${runState?.value[state].localName}`.toLowerCase();
      });
    },
    balance: () => call("BillingService/GetBalance"),
    listTurns: () => call("TurnService/ListTurns"),
    close: () => sessionManager.abort(),
  };
}
