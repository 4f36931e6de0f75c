import { expect, test } from "vitest";
import { runFaults } from "./run.ts";

test("each kind of fault, under mixed load, breaks no guarantee", { timeout: 300_000 }, async () => {
  const settings = { seed: 1, turns: 1200, faults: 12, seconds: 180, lanes: 32, leaseMs: 1000, patienceMs: 45_000 };
  const { findings, faults, outcomes, takeovers } = await runFaults(settings);
  expect(findings.examples).toEqual([]);
  expect(Object.keys(faults)).toHaveLength(12);
  expect(Object.keys(outcomes)).toEqual(expect.arrayContaining(["cancelled", "expired", "insufficient_credits"]));
  expect(outcomes.completed).toBeGreaterThan(600);
  expect(takeovers).toBeGreaterThan(0);
});
