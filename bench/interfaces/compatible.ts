import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { type Caller, call } from "../support/http.ts";
import { MB } from "../support/options.ts";
import { textOf } from "./http.ts";
import type { Interface } from "./interface.ts";

/** A file travels inside the request, as a data URL. */
const most = { file: 10 * MB };

async function dataUrl(path: string): Promise<string> {
  return `data:text/plain;base64,${await readFile(path, "base64")}`;
}

export function openaiTurn(caller: Caller, content: string | object[], stream: boolean): Promise<Buffer> {
  const body = { model: "default", stream, messages: [{ role: "user", content }] };
  return call(caller, "/v1/chat/completions", body, '"finish_reason":"stop"');
}

export function aiSdkTurn(caller: Caller, text: string, ...files: object[]): Promise<Buffer> {
  const messages = [{ id: randomUUID(), role: "user", parts: [{ type: "text", text }, ...files] }];
  return call(caller, "/v1/ai-sdk/chat", { id: randomUUID(), messages }, '"finishReason":"stop"');
}

export function openai(caller: Caller): Interface {
  return {
    send: async (text) => textOf(await openaiTurn(caller, text, true), (event) => event.choices[0]?.delta.content),
    async upload(text, path) {
      const file = { type: "file", file: { filename: "report.txt", file_data: await dataUrl(path) } };
      await openaiTurn(caller, [{ type: "text", text }, file], true);
    },
    most,
  };
}

export function aiSdk(caller: Caller): Interface {
  return {
    send: async (text) => textOf(await aiSdkTurn(caller, text), (event) => event.delta),
    upload: async (text, path) =>
      aiSdkTurn(caller, text, {
        type: "file",
        filename: "report.txt",
        mediaType: "text/plain",
        url: await dataUrl(path),
      }),
    most,
  };
}
