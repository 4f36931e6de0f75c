import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { earmarkForFile, finished, Gate, localBlobs, refusal, sha256, until } from "./support/vitest.ts";

const earmark = await earmarkForFile({
  config: ({ tools }) => ({
    tools: { make: tools.config("make") },
    agents: { default: { tools: ["make", "vault_save", "vault_list", "vault_read"] } },
  }),
});
const { provider, tools } = earmark;

function willMake(name, mediaType, data) {
  tools.on("make", () => ({ result: "Made.", files: [{ name, mediaType, contentBase64: data.toString("base64") }] }));
}

async function saved(user, content = "The plan", name = "plan.md") {
  const { stream } = await earmark.callTool(user, "vault_save", { name, content });
  const [{ vaultFileId }] = stream.all("vault_file");
  return { vaultFileId, path: `/v1/vault/files/${vaultFileId}`, last: stream.last };
}

test("a tool's file can be downloaded from the moment of its event", async () => {
  const [user, gate, data] = [await earmark.account(), new Gate(), randomBytes(3 << 20)];
  willMake("data.bin", "application/octet-stream", data);
  const stream = await user.submit(provider.script({ toolCalls: [{ name: "make" }] }, { text: [gate] }).message);
  const { vaultFileId, turnId, ...event } = await stream.event("vault_file");

  const file = { name: "data.bin", mediaType: "application/octet-stream", sizeBytes: `${data.length}` };
  expect(event).toMatchObject(file);
  expect(sha256((await user.get(`/v1/vault/files/${vaultFileId}/content`)).bytes)).toBe(sha256(data));
  expect((await user.get(`/v1/vault/files/${vaultFileId}`)).body).toMatchObject({ ...file, turnId });

  await user.cancel(turnId);
  await stream.end();
  expect(await user.list("/v1/vault/files", "files")).toMatchObject([{ vaultFileId }]);
});

test("the built-in tools save, list and read, for free", async () => {
  const user = await earmark.account();
  const { vaultFileId, last } = await saved(user, "Café 你好");
  expect(last).toMatchObject(finished(40));
  expect((await earmark.callTool(user, "vault_list")).told).toContain(vaultFileId);
  expect((await earmark.callTool(user, "vault_read", { vaultFileId })).told).toContain("Café 你好");
});

test("files are listed newest first, and deleting one removes its blob", async () => {
  const user = await earmark.account();
  const files = [await saved(user), await saved(user), await saved(user)].reverse();
  const listed = async () => (await user.list("/v1/vault/files?pageSize=2", "files")).map((file) => file.vaultFileId);
  expect(await listed()).toEqual(files.map(({ vaultFileId }) => vaultFileId));

  await user.ok("DELETE", files[0].path);
  expect(await user.get(`${files[0].path}/content`)).toMatchObject(refusal(404, "not_found"));
  expect(await listed()).toHaveLength(2);
  await until(() => localBlobs(earmark, user).length === 2);
});

test("another user's file is not found, by route or by tool", async () => {
  const owner = await earmark.account();
  const { vaultFileId, path } = await saved(owner, "For my eyes");
  for (const other of [await owner.colleague(), await earmark.account()]) {
    for (const reply of [other.get(path), other.get(`${path}/content`), other.delete(path)]) {
      expect(await reply).toMatchObject(refusal(404, "not_found"));
    }
    expect(await other.list("/v1/vault/files", "files")).toEqual([]);
    expect((await earmark.callTool(other, "vault_list")).told).not.toContain(vaultFileId);
    const { result, told } = await earmark.callTool(other, "vault_read", { vaultFileId });
    expect(result.isError).toBe(true);
    expect(told).not.toContain("For my eyes");
  }
  expect((await owner.get(`${path}/content`)).body).toBe("For my eyes");
});

test("an agent cannot read the Vault under a key that may not", async () => {
  const owner = await earmark.account();
  const { vaultFileId } = await saved(owner, "For my eyes");
  const { told } = await earmark.callTool(await owner.newKey({ scopes: ["turns"] }), "vault_read", { vaultFileId });
  expect(told).not.toContain("For my eyes");
});

test.each([
  ["page.html", "text/html"],
  ["drawing.svg", "image/svg+xml"],
  ['a"\r\nX-Added: 1\0 отчёт.html', "text/html\r\nX-Added: 1\0"],
])("%j is a download, never a page", async (name, mediaType) => {
  const user = await earmark.account();
  willMake(name, mediaType, Buffer.from("<script>alert(1)</script>"));
  const [{ vaultFileId }] = (await earmark.callTool(user, "make")).stream.all("vault_file");
  const { status, headers } = await user.get(`/v1/vault/files/${vaultFileId}/content`);

  expect(status).toBe(200);
  expect(Object.fromEntries(headers)).toMatchObject({
    "content-disposition": expect.stringMatching(/^attachment/),
    "content-security-policy": expect.stringContaining("sandbox"),
    "x-content-type-options": "nosniff",
  });
  expect(headers.has("x-added")).toBe(false);
});
