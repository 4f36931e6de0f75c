import { randomUUID } from "node:crypto";
import { Client } from "./client.ts";
import type { Json } from "./stream.ts";

interface Identity {
  accountId: string;
  userId: string;
  keyId: string;
  apiKey: string;
}

/** A customer's client, with the operator's levers on that customer. */
export class User extends Client {
  readonly accountId: string;
  readonly userId: string;
  readonly keyId: string;
  readonly accountPath: string;
  readonly userPath: string;

  constructor(
    private readonly admin: Client,
    private readonly identity: Identity,
  ) {
    super(admin.url, identity.apiKey);
    this.accountId = identity.accountId;
    this.userId = identity.userId;
    this.keyId = identity.keyId;
    this.accountPath = `/v1/admin/accounts/${this.accountId}`;
    this.userPath = `${this.accountPath}/users/${this.userId}`;
  }

  /** The same user through another gateway. */
  at({ url }: { url: string }): User {
    return new User(new Client(url, this.admin.key), this.identity);
  }

  credit(amountMicros: number): Promise<Json> {
    return this.admin.ok("POST", `${this.accountPath}/credits`, { amountMicros, idempotencyKey: randomUUID() });
  }

  /** Another user of the same account. */
  async colleague(fields: object = { permissions: ["*"] }): Promise<User> {
    const made = await this.admin.ok("POST", `${this.accountPath}/users`, { name: "Colleague", ...fields });
    return new User(this.admin, { ...this.identity, ...made });
  }

  /** The same user under a new key. */
  async newKey(fields: object = {}): Promise<User> {
    const made = await this.admin.ok("POST", `${this.userPath}/keys`, { name: "Another key", ...fields });
    return new User(this.admin, { ...this.identity, ...made });
  }
}
