import { randomInt } from "node:crypto";
import { once } from "node:events";
import * as http from "node:http";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { buffer } from "node:stream/consumers";

const handedOut = new Set<number>();

/** A port below the ephemeral range, so that no outgoing connection takes it while its server restarts. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(11_000, 32_000);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    const probe = createServer().listen(port, "127.0.0.1");
    const free = await once(probe, "listening").then(Boolean, () => false);
    await new Promise((resolve) => probe.close(resolve));
    if (free) return port;
  }
}

export interface Listener {
  port: number;
  url: string;
  /** Drops every open connection and goes on listening. */
  disconnect(): void;
  close(): Promise<void>;
}

/** Puts a TCP, HTTP or HTTP/2 server on loopback. */
export async function listen(server: Server, wanted = 0): Promise<Listener> {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  await once(server.listen({ port: wanted, host: "127.0.0.1", backlog: 8192 }), "listening");
  const { port } = server.address() as AddressInfo;
  const disconnect = (): void => {
    for (const socket of sockets) socket.destroy();
  };
  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      disconnect();
    });
  return { port, url: `http://127.0.0.1:${port}`, disconnect, close };
}

export type HttpHandler = (request: http.IncomingMessage, body: Buffer, response: http.ServerResponse) => unknown;

/** An HTTP server whose handler gets each request once its whole body is there. */
export function serveHttp(handle: HttpHandler): Promise<Listener> {
  // Idle connections stay open: closing one would race with its reuse.
  const server = http.createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (body) await handle(request, body, response);
  });
  return listen(server);
}

export function sendJson(response: http.ServerResponse, value: unknown, status = 200): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}
