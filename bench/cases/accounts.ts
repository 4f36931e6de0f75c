// Throughput, lists and reports, as the accounts grow. Each has run a turn this month.

import { deploy } from "../support/deployment.ts";
import { Growth } from "../support/growth.ts";
import { size } from "../support/options.ts";
import { Seed } from "../support/seed.ts";
import { format } from "../support/table.ts";

const READS = [
  "/v1/billing/balance",
  "/v1/admin/accounts",
  "/v1/admin/accounts/{account}/users",
  "/v1/admin/usage?accountId={account}",
  "/v1/admin/usage?groupBy=day",
  "/v1/admin/usage",
  "/v1/admin/usage?format=csv",
];

export function accounts(): Promise<void> {
  return deploy(async (deployment) => {
    const [seed, growth] = [await Seed.start(deployment), new Growth(deployment)];
    for (const count of size([10, 10_000, 100_000], [10, 100])) {
      const [callers, label] = [await seed.growAccounts(count), `${format(count)} accounts`];
      await seed.growTurns(1);
      await growth.load(label, callers);
      await growth.read(label, seed.user, READS, { account: seed.user.accountId });
    }
    growth.printLoads();
    growth.printReads();
  });
}
