import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { seaweed, vercelBlob } from "./support/blob-stores.ts";
import { earmarkForFile, PNG, refusal, runWithFile, sha256, until } from "./support/vitest.ts";

// More than two parts of a multipart upload.
const LIMIT = 11 << 20;

describe.each([
  ["S3", seaweed],
  ["Vercel Blob", vercelBlob],
])("in %s", async (_, startStore) => {
  const earmark = await earmarkForFile({
    serve: false,
    config: ({ tools }) => ({
      limits: { upload_bytes: LIMIT },
      tools: { make: tools.config("make") },
      agents: { default: { tools: ["make"] } },
    }),
  });
  const store = await startStore(earmark);
  await earmark.addServer({ config: { blobs: { url: store.url } }, env: store.env });
  const blobs = ({ accountId }, count) => until(async () => (await store.list(accountId)).length === count);

  test("an upload reaches the model, and goes with its session", async () => {
    const [user, script] = [await earmark.account(), earmark.provider.script()];
    const { last } = await runWithFile(user, script.message, { name: "photo.png", data: PNG });
    expect(JSON.stringify(script.requests[0].body)).toContain(PNG.toString("base64"));
    await blobs(user, 1);
    await user.ok("DELETE", `/v1/sessions/${last.sessionId}`);
    await blobs(user, 0);
  });

  test.each([0, LIMIT])("a Vault file of %i bytes comes back whole, and can be deleted", async (size) => {
    const [user, data] = [await earmark.account(), randomBytes(size)];
    const files = [{ name: "data.bin", mediaType: "application/octet-stream", contentBase64: data.toString("base64") }];
    earmark.tools.on("make", () => ({ result: "Made.", files }));
    const [{ vaultFileId }] = (await earmark.callTool(user, "make")).stream.all("vault_file");

    expect(sha256((await user.get(`/v1/vault/files/${vaultFileId}/content`)).bytes)).toBe(sha256(data));
    await blobs(user, 1);
    await user.ok("DELETE", `/v1/vault/files/${vaultFileId}`);
    await blobs(user, 0);
  });

  test("an oversized upload leaves no blob, and neither does a cancelled turn", async () => {
    const user = await earmark.account();
    const turn = await user.reserve();
    const oversized = new Blob([Buffer.alloc(LIMIT + 1, "a")]).stream();
    expect(await user.upload(turn, 0, "big.txt", oversized)).toMatchObject(refusal(413, "too_large"));
    expect(await store.list(user.accountId)).toEqual([]);

    await user.upload(turn, 0, "small.txt", "Small");
    await blobs(user, 1);
    await user.cancel(turn.turnId);
    await blobs(user, 0);
  });
});
