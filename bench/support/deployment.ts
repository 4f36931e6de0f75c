import { type Config, Earmark, merge, model, type User } from "../../tests/support/index.ts";
import { Model } from "./model.ts";

/** A server with default settings on a durable Postgres of its own. */
export class Deployment {
  constructor(
    readonly earmark: Earmark,
    readonly model: Model,
  ) {}

  /** The process of the gateway and the api, and the worker's. */
  get pids(): [number, number] {
    return [this.earmark.server.pid, this.earmark.server.process.children()[0]];
  }

  /** With more money than any benchmark spends. */
  account(fields: Config = {}): Promise<User> {
    return this.earmark.account({ credits: 1e12, ...fields });
  }

  async accounts(count: number): Promise<User[]> {
    const users: User[] = [];
    while (users.length < count) users.push(await this.account());
    return users;
  }
}

/** Runs `work` on a fresh deployment, which must pass `earmark verify` afterwards. */
export async function deploy<T>(work: (deployment: Deployment) => Promise<T>, changes?: Config): Promise<T> {
  const provider = await Model.start();
  const { url } = provider.listener;
  const config = ({ tools }: Earmark): Config => {
    const base = {
      turns: { sweep_interval: "5s" },
      providers: { openai: { base_url: `${url}/v1` } },
      models: { small: model({ max_output_tokens: 20_000 }) },
      tools: { lookup: tools.config("lookup", { url: `${url}/tool` }) },
      agents: { default: { tools: ["lookup"] } },
    };
    return merge(base, changes);
  };
  try {
    const earmark = await Earmark.start({ postgres: {}, config });
    return await work(new Deployment(earmark, provider)).finally(() => earmark.stop());
  } finally {
    await provider.listener.close();
  }
}
