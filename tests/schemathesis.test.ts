// Schemathesis makes requests from our own OpenAPI document, and checks the replies against it.

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { expect, test } from "vitest";
import { ADMIN_KEY, earmarkForFile, run } from "./support/vitest.ts";

const SCHEMATHESIS = process.env.SCHEMATHESIS ?? "schemathesis";
const EXAMPLES = process.env.SCHEMATHESIS_EXAMPLES ?? "10";
const ADMIN_PATHS = "^/v1/(admin|billing/reservations)";
const CHECKS = [
  "not_a_server_error",
  "status_code_conformance",
  "content_type_conformance",
  "response_schema_conformance",
  "unsupported_method",
];

const earmark = await earmarkForFile();

/** `parameters` are things that exist, so that requests get past the first look-up. */
async function fuzz(credential: string, filter: string, parameters: object) {
  await writeFile(join(earmark.dir, "schemathesis.toml"), stringify({ parameters }));
  const options = `--seed 1 --max-examples ${EXAMPLES} --phases coverage,fuzzing --checks ${CHECKS} --no-shrink
    --generation-database none --suppress-health-check all --warnings off --no-color`.split(/\s+/);
  const target = [`${earmark.url}/openapi.json`, filter, ADMIN_PATHS, "-H", `Authorization: Bearer ${credential}`];
  const { status, stdout, stderr } = await run(SCHEMATHESIS, ["run", ...target, ...options], { cwd: earmark.dir });
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/\d{3,} generated/);
}

test("no request of a customer gets a 5xx, or a reply that the document does not describe", async () => {
  const user = await earmark.account({ credits: 1_000_000_000 });
  const { turnId, sessionId } = (await user.run("Hi")).last;
  const nodes = [{ id: "a", kind: "agent", prompt: "Hi" }];
  const { automationId } = await user.ok("POST", "/v1/automations", { name: "One", nodes });
  const { runId } = await user.ok("POST", `/v1/automations/${automationId}/runs`, { idempotencyKey: "one" });
  const ids = Object.entries({ turnId, sessionId, automationId, runId }).map(([name, id]) => [`path.${name}`, id]);
  await fuzz(user.key, "--exclude-path-regex", Object.fromEntries(ids));
}, 600_000);

test("nor does any of the operator", async () => {
  const { accountId, userId } = await earmark.account();
  await fuzz(ADMIN_KEY, "--include-path-regex", { "path.accountId": accountId, "path.userId": userId });
}, 600_000);
