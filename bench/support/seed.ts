import { readFile } from "node:fs/promises";
import type { Database, User } from "../../tests/support/index.ts";
import type { Deployment } from "./deployment.ts";
import type { Caller } from "./http.ts";
import { message } from "./model.ts";

/** Fills a database by SQL, with copies of one real turn. */
export class Seed {
  private accounts = 1;

  private constructor(
    private readonly database: Database,
    /** The first account's, who ran that turn. */
    readonly user: User,
    readonly turnId: string,
    readonly sessionId: string,
  ) {}

  /** Moves the clock to the 28th, so that there are four weeks to report on. */
  static async start(deployment: Deployment): Promise<Seed> {
    const { database } = deployment.earmark;
    await database.setClock(new Date(new Date().setUTCDate(28)));
    await database.sql(await readFile(new URL("seed.sql", import.meta.url), "utf8"));
    const user = await deployment.account();
    const { turnId, sessionId } = await user.turn((await user.run(message())).turnId);
    return new Seed(database, user, turnId, sessionId);
  }

  /** Adds accounts up to `total`, and gives a caller for each. */
  async growAccounts(total: number): Promise<Caller[]> {
    const { url, key } = this.user;
    await this.database.sql("CALL seed.accounts($1, $2, $3)", this.accounts, total - 1, key);
    this.accounts = total;
    return Array.from({ length: total }, (_, number) => ({ url, key: number === 0 ? key : `${key}${number}` }));
  }

  /** Adds turns until each account has `total`, and then does what Postgres would have done meanwhile. */
  async growTurns(total: number, calls = 1): Promise<void> {
    await this.database.sql("CALL seed.turns($1, $2, $3)", this.turnId, total, calls);
    await this.database.sql("VACUUM ANALYZE");
    await this.database.sql("CHECKPOINT");
  }
}
