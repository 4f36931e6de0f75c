// send MESSAGE [FILE]...: runs one turn and prints what happens as JSON lines.

import { openAsBlob } from "node:fs";
import { basename } from "node:path";
import { BillingBlockError, createClient, EarmarkError } from "@earmark/client";

const print = (line: object): void => console.log(JSON.stringify(line));
const [message, ...paths] = process.argv.slice(2);

try {
  const earmark = createClient({
    url: process.env.EARMARK_URL ?? "http://127.0.0.1:8080",
    apiKey: process.env.EARMARK_API_KEY ?? "",
    onBillingBlock: (blocked) => print({ blocked }),
  });
  const files = await Promise.all(paths.map(async (path) => new File([await openAsBlob(path)], basename(path))));
  const result = await earmark.send({ message, files }, { onEvent: (event) => print({ event: event.type }) });
  print({ result });
} catch (error) {
  print({ error: EarmarkError.from(error) });
  process.exitCode = error instanceof BillingBlockError ? 3 : 1;
}
