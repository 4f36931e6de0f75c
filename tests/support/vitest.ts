import { afterAll, onTestFinished } from "vitest";
import { Earmark, type Options } from "./earmark.ts";

export * from "./expectations.ts";
export * from "./index.ts";

/** A deployment for a whole file. Await it at the top level. */
export async function earmarkForFile(options?: Options): Promise<Earmark> {
  const earmark = await Earmark.start(options);
  afterAll(() => earmark.stop());
  return earmark;
}

/** A deployment for the running test alone. */
export async function earmarkForTest(options?: Options): Promise<Earmark> {
  const earmark = await Earmark.start(options);
  onTestFinished(() => earmark.stop(), 90_000);
  return earmark;
}
