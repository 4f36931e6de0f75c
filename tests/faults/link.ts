import { connect, createServer, type Socket } from "node:net";
import { type Listener, listen } from "../support/index.ts";

/** A breakable link to Postgres. Unlike `DatabaseProxy` it parses nothing, which a long run could not afford. */
export class Link {
  listener!: Listener;
  isDown = false;
  /** How many of the next replies to commits are replaced by a broken connection. */
  repliesToLose = 0;

  static async start(postgresPort: number): Promise<Link> {
    const link = new Link();
    link.listener = await listen(createServer({ noDelay: true }, (api) => link.relay(api, postgresPort)));
    return link;
  }

  private relay(api: Socket, port: number): void {
    const postgres = connect({ port, host: "127.0.0.1", noDelay: true });
    const close = (): unknown => [api.destroy(), postgres.destroy()];
    for (const socket of [api, postgres]) socket.on("error", close).on("close", close);
    api.on("data", (data) => (this.isDown ? close() : postgres.write(data)));
    postgres.on("data", (data) => {
      // A column of apply_batch. Postgres sends a short reply in one piece, after the commit.
      if (this.repliesToLose === 0 || !data.includes("history\0")) return api.write(data);
      this.repliesToLose -= 1;
      return close();
    });
  }
}
