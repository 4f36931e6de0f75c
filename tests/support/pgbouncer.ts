import { chmod, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Earmark } from "./earmark.ts";
import { freePort } from "./network.ts";
import { unprivileged } from "./postgres.ts";
import { Process } from "./process.ts";

/** Puts PgBouncer in transaction mode before a deployment's database, and gives its URL. */
export async function startPgBouncer(earmark: Earmark): Promise<string> {
  const [dir, port] = [await mkdtemp(join(tmpdir(), "earmark-pgbouncer-")), await freePort()];
  earmark.defer(() => rm(dir, { recursive: true }));
  await chmod(dir, 0o755);
  const lines = [
    "[databases]",
    `* = host=127.0.0.1 port=${new URL(earmark.database.url).port} user=postgres`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_type = any",
    "pool_mode = transaction",
    // Few connections, taken in turn and wiped after each transaction, so that nothing can lean on a session.
    "default_pool_size = 4",
    "server_round_robin = 1",
    "server_reset_query_always = 1",
  ];
  const file = join(dir, "pgbouncer.ini");
  await writeFile(file, lines.join("\n"));
  const pooler = new Process("pgbouncer", [file], {
    ...unprivileged(),
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
  earmark.defer(() => pooler.destroy());
  await pooler.waitFor(() => pooler.logs.includes("process up"));
  return earmark.database.urlAt(port);
}
