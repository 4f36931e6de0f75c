import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    globalSetup: "./support/global-setup.ts",
    // Files spend much of their time waiting on other processes.
    maxWorkers: 3,
    // These only end a test that is stuck: none depends on speed.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
