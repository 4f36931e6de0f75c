import { openAsBlob } from "node:fs";
import { createClient } from "@earmark/client";
import type { Caller } from "../support/http.ts";
import { type Interface, lengthOf, stopped } from "./interface.ts";

export function typescript({ url, key }: Caller): Interface {
  const client = createClient({ url, apiKey: key });
  return {
    send: async (message) => (await client.send({ message })).text,
    upload: async (message, path) =>
      client.send({ message, files: [new File([await openAsBlob(path)], "report.txt")] }),
    download: async (vaultFileId) => lengthOf((await client.downloadVaultFile({ vaultFileId })).body as ReadableStream),
    async run(automationId) {
      const { runId } = await client.startRun({ automationId, idempotencyKey: crypto.randomUUID() });
      return stopped(async () => (await client.getRun({ runId })).state);
    },
    balance: () => client.getBalance(),
    listTurns: () => client.listTurns(),
  };
}
