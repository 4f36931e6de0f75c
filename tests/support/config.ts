import type { Json } from "./stream.ts";

export type Config = Record<string, Json>;

export const ADMIN_KEY = "admin-key-for-tests-0123456789abcdef";
export const PROVIDER_KEY = "sk-operator-key-for-tests";

export const SECRETS = {
  EARMARK_ADMIN_KEY: ADMIN_KEY,
  EARMARK_TOKEN_SECRET: "token-secret-for-tests-0123456789abcdef",
  EARMARK_SEALING_KEY: "sealing-key-for-tests-0123456789abcdef",
  PROVIDER_KEY,
};

/** A `[models.NAME]` section. An input token costs 1 micro and an output token 2, so a default answer costs 20. */
export function model(settings: Config = {}): Config {
  const price = { input: "1.00", cached_input: "0.10", cache_write: "1.00", output: "2.00" };
  const cost = { input: "0.50", output: "1.00" };
  const sizes = { max_output_tokens: 1000, context_tokens: 128_000 };
  return { provider: "openai", name: "scripted", ...sizes, price, cost, ...settings };
}

/** The agent `default` speaks Chat Completions to the scripted provider, and `claude` speaks Messages. */
export function baseConfig(providerUrl: string): Config {
  const provider = { base_url: providerUrl, api_key_env: "PROVIDER_KEY" };
  const instructions = "Be brief.";
  return {
    turns: { sweep_interval: "200ms" },
    providers: { openai: { kind: "openai", ...provider }, anthropic: { kind: "anthropic", ...provider } },
    models: { small: model(), claude: model({ provider: "anthropic" }) },
    agents: { default: { model: "small", instructions }, claude: { model: "claude", instructions } },
  };
}

/** Tables merge, anything else replaces, and `undefined` removes a key. */
export function merge(base: Config, changes: Config = {}): Config {
  const merged = { ...base };
  for (const [key, value] of Object.entries(changes)) {
    merged[key] = value?.constructor === Object ? merge(base[key] ?? {}, value) : value;
    if (value === undefined) delete merged[key];
  }
  return merged;
}
