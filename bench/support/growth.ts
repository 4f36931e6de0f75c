// The same turns and reads, as the database grows.

import type { Deployment } from "./deployment.ts";
import { type Caller, call, rotation, turn } from "./http.ts";
import { type Cost, loadColumns, measure, repeat } from "./measure.ts";
import { Grid, percent, table } from "./table.ts";

const CLIENTS = 64;

export class Growth {
  private readonly reads = new Grid<Cost>("GET");
  private readonly loads: [string, Cost][] = [];

  constructor(private readonly deployment: Deployment) {}

  /** `paths` may hold `{names}`, whose values are in `ids`. The admin's routes get the admin key. */
  async read(size: string, user: Caller, paths: string[], ids: Record<string, string> = {}): Promise<void> {
    // Warms each connection of the pool, or the first row would pay for that.
    await repeat(() => call(user, paths[0]), { rounds: 64 });
    for (const path of paths) {
      const caller = path.startsWith("/v1/admin/") ? this.deployment.earmark.admin : user;
      const filled = path.replace(/\{(\w+)\}/g, (_, name) => ids[name]);
      this.reads.set(`\`${path}\``, size, await measure(this.deployment, () => call(caller, filled), 0.15));
    }
  }

  async load(size: string, callers: Caller[]): Promise<void> {
    const next = rotation(callers);
    this.loads.push([size, await measure(this.deployment, () => turn(next()), 4, CLIENTS)]);
  }

  printLoads(): void {
    const first = this.loads[0][1].perSecond;
    table(
      `A turn, with ${CLIENTS} clients going round all the accounts:`,
      this.loads.map(([size, cost]) => ({
        size,
        "of the first": percent(cost.perSecond, first),
        ...loadColumns(cost),
      })),
    );
  }

  printReads(): void {
    this.reads.print("Wall ms for a read:", ({ wall }) => wall);
    this.reads.print("Postgres's CPU ms for a read:", ({ postgres }) => postgres);
  }
}
