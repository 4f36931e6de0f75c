// Throughput, lists and reports, as the stored turns of ten accounts grow.

import { deploy } from "../support/deployment.ts";
import { Growth } from "../support/growth.ts";
import { size } from "../support/options.ts";
import { Seed } from "../support/seed.ts";
import { format } from "../support/table.ts";

const ACCOUNTS = 10;
const READS = [
  "/v1/turns",
  "/v1/turns?pageToken={oldest}",
  "/v1/turns?sessionId={session}",
  "/v1/turns/{turn}",
  "/v1/turns/{turn}/audit",
  "/v1/turns/{turn}/events",
  "/v1/sessions",
  "/v1/sessions?pageToken={oldest}",
  "/v1/sessions/{session}/messages",
  "/v1/billing/ledger",
  "/v1/billing/ledger?pageToken={oldest}",
  "/v1/billing/usage",
  "/v1/admin/accounts/{account}/turns",
  "/v1/admin/usage",
  "/v1/admin/events",
];

export function stored(): Promise<void> {
  return deploy(async (deployment) => {
    const [seed, growth] = [await Seed.start(deployment), new Growth(deployment)];
    const callers = await seed.growAccounts(ACCOUNTS);
    // These lists' tokens count rows from the start, so a small one is the last page.
    const ids = { account: seed.user.accountId, turn: seed.turnId, session: seed.sessionId, oldest: "100" };
    for (const count of size([0, 100_000, 1_000_000], [0, 5000])) {
      const label = count > 0 ? `${format(count)} turns` : "empty";
      if (count > 0) await seed.growTurns(count / ACCOUNTS);
      await growth.load(label, callers);
      await growth.read(label, seed.user, READS, ids);
    }
    growth.printLoads();
    growth.printReads();
  });
}
