import { Code, ConnectError } from "@connectrpc/connect";
import { afterAll, expect, test } from "vitest";
import { earmarkForFile, finished, serveGrpc } from "./support/vitest.ts";

const calls = [];
const handlers = {
  report: ({ arguments: input }) => ({
    result: input,
    files: [{ name: "report.txt", mediaType: "text/plain", content: btoa("The report") }],
  }),
  refuse: () => Promise.reject(new ConnectError("No such patent.", Code.NotFound)),
  garbage: () => ({ result: { text: "{not JSON" } }),
  nothing: () => ({}),
  crash: () => worker.disconnect(),
  hang: () => new Promise(() => {}),
};
const worker = await serveGrpc("ToolWorkerService/InvokeTool", (request, { requestHeader }) => {
  calls.push({ ...request, authorization: requestHeader.get("authorization") });
  return handlers[request.toolName](request);
});
afterAll(() => worker.close());

const names = Object.keys(handlers);
const earmark = await earmarkForFile({
  env: { TOOL_SECRET: "the-secret" },
  config: ({ tools }) => {
    const settings = { kind: "grpc", url: worker.url, secret_env: "TOOL_SECRET" };
    const section = (name) => tools.config(name, { ...settings, timeout: name === "hang" ? "300ms" : "30s" });
    return {
      tools: Object.fromEntries(names.map((name) => [name, section(name)])),
      agents: { default: { tools: names } },
    };
  },
});
const user = await earmark.account();

test("a gRPC tool gets the call and its secret, and gives a result and files", async () => {
  const { stream, result } = await earmark.callTool(user, "report", { number: 7 });
  const { turnId, toolCallId } = result;
  expect(calls).toMatchObject([
    { turnId, toolCallId, accountId: user.accountId, userId: user.userId, authorization: "Bearer the-secret" },
  ]);
  expect(result).toMatchObject({ result: { number: 7 }, isError: false });
  expect((await user.get(`/v1/vault/files/${stream.all("vault_file")[0].vaultFileId}/content`)).body).toBe(
    "The report",
  );
  expect(stream.last).toMatchObject(finished(1040));
});

test("its status message is shown to the model", async () => {
  expect((await earmark.callTool(user, "refuse")).told).toContain("No such patent.");
});

test.each(names.slice(1))("the tool %s is a free error, and the next call works", async (name) => {
  const { stream, result } = await earmark.callTool(user, name);
  expect(result.isError).toBe(true);
  expect(stream.last).toMatchObject(finished(40));
  expect(calls.filter(({ turnId }) => turnId === stream.turnId).length).toBeLessThan(2);
  expect((await earmark.callTool(user, "report")).result.isError).toBe(false);
});
