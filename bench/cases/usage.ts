// An account's balance and monthly reports, as its usage rows grow.

import { deploy } from "../support/deployment.ts";
import { Growth } from "../support/growth.ts";
import { size } from "../support/options.ts";
import { Seed } from "../support/seed.ts";
import { format } from "../support/table.ts";

const CALLS_A_TURN = 100;
const READS = [
  "/v1/billing/balance",
  "/v1/billing/usage",
  "/v1/admin/usage?accountId={account}",
  "/v1/admin/usage?accountId={account}&format=csv",
];

export function usage(): Promise<void> {
  return deploy(async (deployment) => {
    const [seed, growth] = [await Seed.start(deployment), new Growth(deployment)];
    await growth.read("1 row", seed.user, READS, { account: seed.user.accountId });
    for (const rows of size([100_000, 1_000_000], [100, 1000])) {
      await seed.growTurns(1 + rows / CALLS_A_TURN, CALLS_A_TURN);
      await growth.read(`${format(rows)} rows`, seed.user, READS, { account: seed.user.accountId });
    }
    growth.printReads();
  });
}
