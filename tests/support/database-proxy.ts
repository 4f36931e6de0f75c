import { connect, createServer, type Socket } from "node:net";
import { type Listener, listen } from "./network.ts";

/** Calls `handle` with each whole message of Postgres's protocol. A client's first one has no type byte. */
function onMessage(socket: Socket, firstIsUntyped: boolean, handle: (type: string, message: Buffer) => void): void {
  let pending = Buffer.alloc(0);
  let typeBytes = firstIsUntyped ? 0 : 1;
  socket.on("data", (data) => {
    pending = Buffer.concat([pending, data]);
    while (pending.length >= typeBytes + 4) {
      const size = typeBytes + pending.readInt32BE(typeBytes);
      if (pending.length < size) return;
      handle(pending.toString("latin1", 0, typeBytes), pending.subarray(0, size));
      pending = pending.subarray(size);
      typeBytes = 1;
    }
  });
}

interface Trap {
  pattern: RegExp;
  sprung: () => void;
}

/** Stands between the server and Postgres, without TLS, and breaks the link on demand. */
export class DatabaseProxy {
  /** Called with each statement as it is run: its SQL, a line break, then its parameters' raw bytes. */
  onStatement?: (statement: string) => void;
  private listener!: Listener;
  private down = false;
  private traps: Trap[] = [];

  static async start(postgresPort: number): Promise<DatabaseProxy> {
    const proxy = new DatabaseProxy();
    proxy.listener = await listen(createServer({ noDelay: true }, (client) => proxy.relay(client, postgresPort)));
    return proxy;
  }

  get port(): number {
    return this.listener.port;
  }

  /** Drops the open connections. New ones work. */
  disconnect(): void {
    this.listener.disconnect();
  }

  /** Drops the open connections, and new ones until `restore`. */
  cut(): void {
    this.down = true;
    this.disconnect();
  }

  restore(): void {
    this.down = false;
  }

  /** Lets the next transaction with a matching statement commit, then drops its connection in place of the reply. */
  cutAfterCommit(pattern: RegExp): Promise<void> {
    return new Promise((sprung) => this.traps.push({ pattern, sprung }));
  }

  close(): Promise<void> {
    return this.listener.close();
  }

  private takeTrap(statement: string): Trap | undefined {
    const index = this.traps.findIndex(({ pattern }) => pattern.test(statement));
    return index < 0 ? undefined : this.traps.splice(index, 1)[0];
  }

  private relay(client: Socket, port: number): void {
    if (this.down) return void client.destroy();
    const postgres = connect({ port, host: "127.0.0.1", noDelay: true });
    client.on("error", () => {}).on("close", () => postgres.destroy());
    postgres.on("error", () => {}).on("close", () => client.destroy());

    const prepared = new Map<string, string>();
    let [asked, answered] = [1, 0];
    let armed: (Trap & { request: number }) | undefined;
    onMessage(client, true, (type, message) => {
      const body = message.toString("latin1", 5);
      const [first, second] = body.split("\0", 2);
      if (type === "P") prepared.set(first, second);
      if (type === "B" || type === "Q") {
        const statement = type === "Q" ? first : `${prepared.get(second)}\n${body}`;
        this.onStatement?.(statement);
        const trap = armed ? undefined : this.takeTrap(statement);
        if (trap) armed = { ...trap, request: asked };
      }
      if (type === "S" || type === "Q") asked += 1;
      postgres.write(message);
    });

    let reply: Buffer[] = [];
    onMessage(postgres, false, (type, message) => {
      reply.push(message);
      const doomed = armed && answered >= armed.request ? armed : undefined;
      if (type === "Z") answered += 1;
      if (doomed && type !== "Z") return;
      // ReadyForQuery with status I: the transaction is over.
      if (doomed && message.toString("latin1", 5) === "I") {
        client.destroy();
        return doomed.sprung();
      }
      client.write(Buffer.concat(reply));
      reply = [];
    });
  }
}
