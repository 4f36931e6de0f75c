import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { earmarkForFile, finished, freePort, Process } from "./support/vitest.ts";

// nginx drops a silent stream after 60 s and we speak every 15 s. Both are scaled down here.
const earmark = await earmarkForFile({ config: { gateway: { keep_alive: "250ms" } } });

const dir = join(earmark.dir, "nginx");
const url = `http://127.0.0.1:${await freePort()}`;
const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
mkdirSync(dir);
writeFileSync(
  join(dir, "nginx.conf"),
  `daemon off; master_process off; pid nginx.pid; events {}
  http {
    access_log off; ${temporary.join(" ")}
    server { listen ${new URL(url).host}; location / { proxy_pass ${earmark.url}; proxy_read_timeout 4s; } }
  }`,
);
const env = { PATH: `${process.env.PATH}:/usr/sbin` };
const nginx = new Process("nginx", ["-p", dir, "-c", "nginx.conf", "-e", "stderr"], { env });
earmark.defer(() => nginx.destroy());
await nginx.waitFor(() => fetch(`${url}/readyz`).catch(() => false));

test("behind nginx, a stream is not buffered, and stays open while it is quiet", async () => {
  const user = (await earmark.account()).at({ url });
  const { stream, gate } = await earmark.pausedTurn(user);
  await stream.until(({ comments }) => comments * 250 > 5000);
  gate.open();
  expect(await stream.end()).toMatchObject({ text: "One two.", broken: false, last: finished(20) });
});
