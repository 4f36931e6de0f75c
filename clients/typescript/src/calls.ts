import { v7 as uuid } from "uuid";
import { EarmarkError, hasCode, isTransient } from "./errors.js";
import type { CallOptions, Calls } from "./gen/api.js";
import { type RetryOptions, retry } from "./retry.js";
import type { Route, Routes } from "./routes.js";
import { type HttpRequest, type Transport, withJson } from "./transport.js";

/** Puts each field where the route wants it: in the path, and the rest in the query or the JSON body. */
export function toRequest(route: Route, request: object): HttpRequest {
  const [method, template] = route.split(" ") as [string, string];
  const fields = new Map(Object.entries(request).filter(([, value]) => value !== undefined));
  const path = template.replace(/{(\w+)}/g, (_, name: string) => {
    const value = String(fields.get(name) ?? "");
    // A URL parser would resolve dots to another route.
    if (/^\.{0,2}$/.test(value)) throw new EarmarkError({ code: "invalid_argument", message: `${name} is required` });
    fields.delete(name);
    return encodeURIComponent(value);
  });
  if (method === "POST" || method === "PATCH") return withJson(method, path, Object.fromEntries(fields));
  return { method, path: fields.size > 0 ? `${path}?${new URLSearchParams([...fields])}` : path };
}

export function call<T>(transport: Transport, request: HttpRequest, options: Partial<RetryOptions> = {}): Promise<T> {
  const attempt = (): Promise<T> => transport.timed(options.signal, (signal) => transport.json({ ...request, signal }));
  return retry(attempt, { retries: transport.retries, ...options });
}

/** A reply whose body the caller reads, of any size. */
export function download(transport: Transport, request: HttpRequest, { signal }: CallOptions = {}): Promise<Response> {
  return retry(() => transport.open({ ...request, signal }), { retries: transport.retries, signal });
}

/** A 429 is the one failure that proves that the server did nothing. */
function wasRefused(error: unknown): error is EarmarkError {
  return hasCode(error, "rate_limited");
}

/** One method for each route. */
export function bind<R extends Routes>(transport: Transport, routes: R): Pick<Calls, keyof R & keyof Calls> {
  const methods = Object.entries(routes).map(([name, entry]) => {
    const [route, mark] = typeof entry === "string" ? [entry] : entry;
    const when = mark || !route.startsWith("POST") ? isTransient : wasRefused;
    const method = async (
      request: { idempotencyKey?: string } = {},
      { signal }: CallOptions = {},
    ): Promise<unknown> => {
      const fields = mark === "keyed" ? { ...request, idempotencyKey: request.idempotencyKey ?? uuid() } : request;
      return call(transport, toRequest(route, fields), { signal, when });
    };
    return [name, method];
  });
  return Object.fromEntries(methods);
}

/** Every page of a list call, in order. */
export async function* pages<Request extends { pageToken?: string }, Page extends { nextPageToken: string }>(
  list: (request?: Request) => Promise<Page>,
  request?: NoInfer<Request>,
): AsyncGenerator<Page> {
  let pageToken = request?.pageToken;
  do {
    const page = await list({ ...request, pageToken } as Request);
    yield page;
    pageToken = page.nextPageToken;
  } while (pageToken);
}
