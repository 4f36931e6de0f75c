import { availableParallelism, cpus } from "node:os";
import { accounts } from "./cases/accounts.ts";
import { cli } from "./cases/cli.ts";
import { compatible } from "./cases/compatible.ts";
import { files } from "./cases/files.ts";
import { flood } from "./cases/flood.ts";
import { history } from "./cases/history.ts";
import { interfaces } from "./cases/interfaces.ts";
import { overload } from "./cases/overload.ts";
import { plans } from "./cases/plans.ts";
import { soak } from "./cases/soak.ts";
import { stored } from "./cases/stored.ts";
import { streams } from "./cases/streams.ts";
import { tools } from "./cases/tools.ts";
import { usage } from "./cases/usage.ts";
import { options } from "./support/options.ts";

const ONE_AT_A_TIME = { tools, history, plans, cli, interfaces, files };
const UNDER_LOAD = { compatible, streams, overload, flood };
const WITH_MUCH_DATA = { usage, accounts, stored };
const DEFAULT = { ...ONE_AT_A_TIME, ...UNDER_LOAD, ...WITH_MUCH_DATA };
const ALL = new Map(Object.entries({ ...DEFAULT, soak }));

const names = options.names.length > 0 ? options.names : Object.keys(DEFAULT);
const unknown = names.find((name) => !ALL.has(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${[...ALL.keys()].join(", ")}.`);
  process.exit(2);
}

console.log(`${availableParallelism()} cores of ${cpus()[0].model}.${options.quick ? " Quick run: tiny sizes." : ""}`);
for (const name of names) {
  const start = performance.now();
  console.log(`\n## ${name}`);
  try {
    await ALL.get(name)?.();
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
  console.error(`\n(${name} took ${Math.round((performance.now() - start) / 1000)} s)`);
}
