// A late turn of a session, beside a first turn whose prompt is as large.

import { randomUUID } from "node:crypto";
import { deploy } from "../support/deployment.ts";
import { turn } from "../support/http.ts";
import { columns, measure, measureCold, repeat } from "../support/measure.ts";
import { message } from "../support/model.ts";
import { size } from "../support/options.ts";
import { type Row, table } from "../support/table.ts";

const EXCHANGE = { bytes: 500, chunks: 100 };

export function history(): Promise<void> {
  const config = { models: { small: { context_tokens: 1_000_000 } } };
  return deploy(async (deployment) => {
    const user = await deployment.account();
    const sessions = Array.from({ length: size(25, 2) }, () => randomUUID());
    const advance = (index: number): Promise<unknown> => turn(user, message(EXCHANGE), { sessionId: sessions[index] });
    const rounds = sessions.length;
    const rows: Row[] = [];
    await repeat(() => turn(user), { rounds: size(200, 2) });
    let done = 0;
    for (const number of size([1, 20, 200], [1, 2, 5])) {
      while (++done < number) await repeat(advance, { rounds, clients: rounds });
      const late = await measureCold(deployment, advance, { rounds });
      const bytes = deployment.model.promptBytes;
      rows.push({ turn: `number ${number}`, "prompt KB": bytes / 1000, ...columns(late) });
      if (number === 1) continue;
      const long = message({ ...EXCHANGE, bytes });
      const first = await measure(deployment, () => turn(user, long), 0.3);
      rows.push({ turn: "a first, as large", "prompt KB": deployment.model.promptBytes / 1000, ...columns(first) });
    }
    table("A turn of a session that grows by about 1 KB a turn:", rows);
  }, config);
}
