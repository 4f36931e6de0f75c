import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createParser } from "eventsource-parser";
import type { Json, User } from "../../tests/support/index.ts";
import { COMPLETED, call, open, turn } from "../support/http.ts";
import { type Interface, lengthOf, stopped } from "./interface.ts";

/** Joins what `pick` finds in each event of a stream. */
export function textOf(stream: Buffer, pick: (event: Json) => string | undefined): string {
  let text = "";
  const onEvent = ({ data }: { data: string }): void => {
    if (data !== "[DONE]") text += pick(JSON.parse(data)) ?? "";
  };
  createParser({ onEvent }).feed(`${stream}`);
  return text;
}

export function http(user: User): Interface {
  const json = async (path: string, body?: object): Promise<Json> => JSON.parse(`${await call(user, path, body)}`);
  return {
    send: async (message) => textOf(await turn(user, message), (event) => event.content),
    async upload(message, path) {
      const { turnId, idempotencyKey } = await json("/v1/turns", {});
      const { body } = await user.upload({ turnId, idempotencyKey }, 0, "report.txt", await readFile(path));
      if (!body.uploadId) throw new Error(`The upload failed: ${JSON.stringify(body)}`);
      await call(user, `/v1/turns/${turnId}/message`, { idempotencyKey, message }, COMPLETED);
    },
    download: async (id) => lengthOf(await open(user, `/v1/vault/files/${id}/content`)),
    async run(id) {
      const { runId } = await json(`/v1/automations/${id}/runs`, { idempotencyKey: randomUUID() });
      return stopped(async () => (await json(`/v1/runs/${runId}`)).state);
    },
    balance: () => json("/v1/billing/balance"),
    listTurns: () => json("/v1/turns"),
  };
}
