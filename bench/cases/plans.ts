// What plans and spending limits add to a turn.

import { deploy } from "../support/deployment.ts";
import { turn } from "../support/http.ts";
import { columns, measure } from "../support/measure.ts";
import { message } from "../support/model.ts";
import { type Row, table } from "../support/table.ts";

const PLAN = { included: "1000.00", price_percent: 90, tools: ["lookup"], models: ["small"] };

export function plans(): Promise<void> {
  return deploy(
    async (deployment) => {
      const [prepaid, planned] = [await deployment.account(), await deployment.account({ plan: "pro" })];
      const limited = await deployment.account({ plan: "pro" });
      for (const path of [limited.accountPath, limited.userPath]) {
        await deployment.earmark.admin.ok("PATCH", path, { spendingLimitMicros: 1e11 });
      }
      const cases = [
        ["no plan", prepaid, {}],
        ["a plan", planned, {}],
        ["a plan; account, user and turn limits", limited, { maxChargeMicros: 1e6 }],
      ] as const;
      const rows: Row[] = [];
      for (const [account, user, fields] of cases) {
        rows.push({ account, ...columns(await measure(deployment, () => turn(user, message(), fields), 1.5)) });
      }
      table("A turn, one at a time:", rows);
    },
    { plans: { pro: PLAN } },
  );
}
