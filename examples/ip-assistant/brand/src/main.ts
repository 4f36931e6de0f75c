/** Serves the brand tools on loopback, at BRAND_PORT, to requests signed with BRAND_WORKER_SECRET. */

import { createServer, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { clearanceReport, domainLookup, type ToolReply } from "./tools.ts";

const MAX_BODY_BYTES = 1 << 20;
const TOOLS = new Map<string | undefined, (given: never) => Promise<ToolReply>>([
  ["/domain_lookup", domainLookup],
  ["/clearance_report", clearanceReport],
]);

const { BRAND_PORT = "9102", BRAND_WORKER_SECRET } = process.env;
if (!BRAND_WORKER_SECRET) {
  console.error("Set BRAND_WORKER_SECRET.");
  process.exit(1);
}
const webhook = new Webhook(BRAND_WORKER_SECRET);

async function answer(request: IncomingMessage): Promise<[status: number, body: object]> {
  const tool = TOOLS.get(request.url);
  if (!tool || request.method !== "POST") return [404, { error: "no such tool" }];
  if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES)) {
    return [413, { error: `send a Content-Length of at most ${MAX_BODY_BYTES}` }];
  }
  try {
    const call = webhook.verify(await text(request), request.headers as Record<string, string>);
    // The signature shows that Earmark sent this, and Earmark has checked the arguments against the tool's schema.
    return [200, await tool((call as { arguments: never }).arguments)];
  } catch (error) {
    if (error instanceof WebhookVerificationError) return [401, { error: error.message }];
    console.error(`${request.url}: ${error}`);
    return [502, { error: "the look-up failed" }];
  }
}

createServer(async (request, response) => {
  const [status, body] = await answer(request);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}).listen(Number(BRAND_PORT), "127.0.0.1", () => console.log(`Brand worker on 127.0.0.1:${BRAND_PORT}`));
