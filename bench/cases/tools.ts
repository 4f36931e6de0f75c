// What a tool call adds to a turn.

import { deploy } from "../support/deployment.ts";
import { turn } from "../support/http.ts";
import { type Cost, columns, measure } from "../support/measure.ts";
import { message } from "../support/model.ts";
import { type Row, table } from "../support/table.ts";

export function tools(): Promise<void> {
  return deploy(async (deployment) => {
    const user = await deployment.account();
    const rows: Row[] = [];
    let plain: Cost | undefined;
    for (const calls of [0, 1, 2, 20]) {
      const cost = await measure(deployment, () => turn(user, message({ tools: calls })), 1.5);
      plain ??= cost;
      const added = calls > 0 && {
        "Earmark CPU ms a call": (cost.earmark - plain.earmark) / calls,
        "commits a call": ((cost.commits - plain.commits) / calls).toFixed(2),
      };
      rows.push({ "parallel calls": calls, ...columns(cost), ...added });
    }
    table("A turn, one at a time. What the calls add includes the model call that reads their results:", rows);
  });
}
