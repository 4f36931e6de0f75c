import { Postgres } from "./postgres.ts";

/** Starts the one cluster of a run. Its data only has to outlive processes, not the machine. */
export default async function setup(): Promise<() => Promise<void>> {
  const postgres = await Postgres.start({ fsync: "off" });
  process.env.TEST_POSTGRES_URL = postgres.url;
  return () => postgres.remove();
}
