import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { v5 as uuidV5 } from "uuid";
import { describe, expect, test } from "vitest";
import {
  earmarkForFile,
  expectSpent,
  finished,
  JPEG,
  localBlobs,
  model,
  openBody,
  PDF,
  PNG,
  refusal,
  runWithFile,
  sha256,
  until,
  ZIP,
} from "./support/vitest.ts";

const LIMIT = 2 << 20;
const earmark = await earmarkForFile({
  config: {
    limits: { upload_bytes: LIMIT, files_per_turn: 4 },
    models: { blind: model({ reads: [] }) },
    agents: { blind: { model: "blind" } },
  },
});
const { provider } = earmark;

async function reserved(fields) {
  const user = await earmark.account();
  const blobs = (count) => until(() => localBlobs(earmark, user).length === count);
  return { user, turn: await user.reserve(fields), blobs };
}

describe("an upload", () => {
  test("has an id that clients can compute, and is bound to the message", async () => {
    const { user, turn } = await reserved({ idempotencyKey: "key" });
    const { body } = await user.upload(turn, 2, "Отчёт & ../plan.png", PNG, "image/png");
    expect(body).toEqual({
      uploadId: uuidV5("key/2", turn.turnId),
      name: expect.stringMatching(/plan\.png$/),
      mediaType: "image/png",
      sizeBytes: `${PNG.length}`,
      sha256: sha256(PNG),
    });
    expect((await user.turn(turn.turnId)).state).toBe("uploading");
    expect((await (await user.commit(turn, "")).end()).last).toMatchObject(finished(20));
    expect((await user.list(`/v1/sessions/${turn.sessionId}/messages`, "messages"))[0].attachments).toEqual([body]);
  });

  test("repeated is stored once, and with other content or another key is a conflict", async () => {
    const { user, turn, blobs } = await reserved();
    const first = await user.upload(turn, 0, "a.txt", "One");
    expect((await user.upload(turn, 0, "a.txt", "One")).body).toEqual(first.body);
    expect(await user.upload(turn, 0, "a.txt", "Two")).toMatchObject(refusal(409, "idempotency_conflict"));
    expect(await user.upload({ ...turn, idempotencyKey: "other" }, 1, "b.txt", "Two")).toMatchObject(
      refusal(409, "idempotency_conflict"),
    );
    await blobs(1);
  });

  test("that the message does not list is dropped, and a listed one must exist", async () => {
    const { user, turn, blobs } = await reserved();
    const { uploadId } = (await user.upload(turn, 0, "a.txt", "Wanted")).body;
    await user.upload(turn, 1, "b.txt", "Dropped");
    const script = provider.script();
    expect(await user.commit(turn, script.message, { uploadIds: [uploadId, randomUUID()] })).toMatchObject(
      refusal(409, "upload_missing"),
    );
    await (await user.commit(turn, script.message, { uploadIds: [uploadId] })).end();

    expect(JSON.stringify(script.requests[0].body).match(/Wanted|Dropped/g)).toEqual(["Wanted"]);
    await blobs(1);
  });

  test.each(["cancelled", "expired"])("of a turn that is %s is swept away", async (state) => {
    const { user, turn, blobs } = await reserved();
    await user.upload(turn, 0, "a.txt", "One");
    await blobs(1);
    await (state === "cancelled" ? user.cancel(turn.turnId) : earmark.database.advanceClock(601));
    await blobs(0);
    await expectSpent(user, 0);
  });

  test("whose turn is cancelled while it is sent is refused, and leaves no blob", async () => {
    const { user, turn, blobs } = await reserved();
    const { body, rest } = openBody(Buffer.alloc(1 << 20, "a"));
    const upload = user.upload(turn, 0, "a.txt", body);
    await blobs(1);
    await user.cancel(turn.turnId);
    rest.close();
    expect(await upload).toMatchObject(refusal(409, "invalid_state"));
    await blobs(0);
  });

  test("that breaks off leaves no blob, and can be sent again", async () => {
    const { user, turn, blobs } = await reserved();
    const { body, rest } = openBody(Buffer.alloc(1 << 20, "a"));
    const upload = user.upload(turn, 0, "a.txt", body);
    await blobs(1);
    rest.error(new Error("The network went away."));
    await expect(upload).rejects.toThrow();
    await blobs(0);
    expect((await user.upload(turn, 0, "a.txt", "Whole")).body.sha256).toBe(sha256("Whole"));
  });

  test.each([
    ["declared", (data) => data],
    ["undeclared", (data) => new Blob([data]).stream()],
  ])("of a %s size past the limit is refused, and leaves no blob", async (_, bodyOf) => {
    const { user, turn, blobs } = await reserved();
    expect(await user.upload(turn, 0, "big.txt", bodyOf(Buffer.alloc(LIMIT + 1, "a")))).toMatchObject(
      refusal(413, "too_large", `${LIMIT}`, { phase: "uploading" }),
    );
    await blobs(0);
    expect((await user.upload(turn, 0, "big.txt", bodyOf(Buffer.alloc(LIMIT, "a")))).status).toBe(200);
  });

  test("that the store cannot take is a 503, and works when sent again", async () => {
    const { user, turn } = await reserved();
    const obstacle = join(earmark.dir, "blobs", user.accountId);
    mkdirSync(dirname(obstacle), { recursive: true });
    writeFileSync(obstacle, "");
    expect(await user.upload(turn, 0, "a.txt", "A")).toMatchObject(refusal(503, "unavailable"));
    rmSync(obstacle);
    expect((await user.upload(turn, 0, "a.txt", "A")).status).toBe(200);
  });

  test("gets a harmless name, and needs an index within the limit", async () => {
    const { user, turn } = await reserved();
    for (const [index, name] of ["", "a\0\r\n.txt", "../../a.txt", "é".repeat(999)].entries()) {
      expect((await user.upload(turn, index, name, "A")).body.name).toMatch(/^[^\p{Cc}/]{1,255}$/u);
    }
    expect(await user.upload(turn, 4, "a.txt", "A")).toMatchObject(refusal(413, "too_large", "4"));
  });

  test.each([
    ["default", "bundle.zip", ZIP, "text/plain"],
    ["blind", "photo.png", PNG, "image/png"],
    ["blind", "paper.pdf", PDF, "application/pdf"],
  ])("that the agent %s cannot read is refused by name: %s", async (agent, name, data, type) => {
    const { user, turn, blobs } = await reserved({ agent });
    expect(await user.upload(turn, 0, name, data, type)).toMatchObject(refusal(415, "unsupported_media_type", name));
    await blobs(0);
    expect((await (await user.commit(turn, "Without it, then")).end()).last).toMatchObject(finished(20));
  });
});

describe("the model gets", () => {
  async function promptWith(file, agent = "default") {
    const script = provider.script();
    const { last } = await runWithFile(await earmark.account(), script.message, file, { agent });
    expect(last).toMatchObject(finished(20));
    return JSON.parse(JSON.stringify(script.requests[0].body.messages.at(-1).content).replace(script.message, ""));
  }
  const part = (fields) => expect.arrayContaining([expect.objectContaining(fields)]);
  const source = (media_type, data) => ({ type: "base64", media_type, data: data.toString("base64") });
  const dataUrl = (type, data) => `data:${type};base64,${data.toString("base64")}`;

  test("an image as an image, with the type of its bytes", async () => {
    const file = { name: "photo.png", data: JPEG, type: "image/png" };
    expect(await promptWith(file)).toEqual(part({ image_url: { url: dataUrl("image/jpeg", JPEG) } }));
    expect(await promptWith(file, "claude")).toEqual(part({ type: "image", source: source("image/jpeg", JPEG) }));
  });

  test("a PDF as a document", async () => {
    const file = { name: "paper.pdf", data: PDF };
    const file_data = dataUrl("application/pdf", PDF);
    expect(await promptWith(file)).toEqual(part({ type: "file", file: { filename: "paper.pdf", file_data } }));
    expect(await promptWith(file, "claude")).toEqual(
      part({ type: "document", source: source("application/pdf", PDF) }),
    );
  });

  const TEXT = "Café 你好 🙂\nsecond line\n";
  const marked = `\uFEFF${TEXT.replaceAll("\n", "\r\n")}`;
  test.each([
    ["a byte-order mark and CRLF", Buffer.from(marked)],
    ["UTF-16LE", Buffer.from(marked, "utf16le")],
    ["UTF-16BE", Buffer.from(marked, "utf16le").swap16()],
  ])("text with %s as it gets clean text", async (_, data) => {
    const clean = await promptWith({ name: "notes.txt", data: TEXT });
    expect(JSON.stringify(clean)).toContain(JSON.stringify(TEXT).slice(1, -1));
    expect(await promptWith({ name: "notes.txt", data })).toEqual(clean);
  });

  test.each([
    "GIFT ideas",
    "BMW parts",
    "MZ notes",
    "Support WEBP soon",
    "Files start with %PDF-1.7",
    "<html>Hi</html>",
    "#!/bin/sh",
  ])("the text %j as text, though it starts like another type", async (data) => {
    expect(JSON.stringify(await promptWith({ name: "notes.txt", data }))).toContain(data);
  });

  test.each(["default", "claude"])("an empty file as empty, with the agent %s", async (agent) => {
    const { user, turn } = await reserved({ agent });
    expect((await user.upload(turn, 0, "empty.png", "", "image/png")).body).toMatchObject({
      sizeBytes: "0",
      sha256: sha256(""),
      mediaType: expect.stringMatching(/^text\//),
    });
    expect((await (await user.commit(turn, "")).end()).last).toMatchObject(finished(20));
  });

  test("an earlier turn's file again, unless it cannot read it", async () => {
    const user = await earmark.account();
    const { sessionId } = (await runWithFile(user, "Look", { name: "photo.png", data: PNG })).last;
    const script = provider.script();
    for (const agent of ["default", "blind"]) await user.run({ agent, sessionId, message: script.message });
    const hasImage = ({ body }) => JSON.stringify(body).includes(PNG.toString("base64"));
    expect(script.requests.map(hasImage)).toEqual([true, false]);
  });
});
