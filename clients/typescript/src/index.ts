export { pages } from "./calls.js";
export { type AdminClient, type Client, createClient } from "./client.js";
export { BillingBlockError, EarmarkError, type Failure, hasCode } from "./errors.js";
export type * from "./gen/api.js";
export type { ClientOptions } from "./transport.js";
export type { Message, SendOptions, TurnResult, WatchOptions } from "./turns.js";
