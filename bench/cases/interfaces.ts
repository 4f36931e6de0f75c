// Every feature but files, small and large, through every interface.

import type { User } from "../../tests/support/index.ts";
import { agentNode, saveAutomation } from "../../tests/support/runs.ts";
import { eachInterface } from "../interfaces/index.ts";
import type { Interface } from "../interfaces/interface.ts";
import { deploy } from "../support/deployment.ts";
import { turn } from "../support/http.ts";
import { type Cost, measure, repeat, type Work } from "../support/measure.ts";
import { answerTo, message, type Request } from "../support/model.ts";
import { KB, MB, size } from "../support/options.ts";
import { format, formatBytes, Grid } from "../support/table.ts";

/** Gives no work for an interface that lacks the feature. */
type Feature = [name: string, (through: Interface) => Work | undefined];

function turnWith(name: string, request: Request): Feature {
  const [text, answer] = [message(request), answerTo(request).trim()];
  const check = (said: string): void => {
    if (said.trim() !== answer) throw new Error(`${name}: the answer was ${said.slice(0, 500)}`);
  };
  return [
    name,
    ({ send, most }) => (text.length > (most?.message ?? Infinity) ? undefined : () => send(text).then(check)),
  ];
}

async function automation(user: User, count: number, shape: "in a chain" | "side by side"): Promise<Feature> {
  const after = (index: number): string[] => (shape === "in a chain" && index > 0 ? [`n${index - 1}`] : []);
  const nodes = Array.from({ length: count }, (_, index) => agentNode(`n${index}`, message(), { after: after(index) }));
  const id = await saveAutomation(user, nodes);
  const check = (state: string): void => {
    if (state !== "completed") throw new Error(`A run ended as ${state}`);
  };
  return [`${count} nodes ${shape}`, ({ run }) => run && (() => run(id).then(check))];
}

async function features(user: User): Promise<Feature[]> {
  const nodes = size([10, 100], [3]);
  return [
    ...size([KB, 100 * KB, MB], [MB]).map((bytes) => turnWith(`${formatBytes(bytes)} message`, { bytes })),
    ...size([1000, 10_000], [10_000]).map((chunks) => turnWith(`${format(chunks)}-chunk answer`, { chunks })),
    ...size([1, 2, 20], [2]).map((tools) => turnWith(`tool calls: ${tools}`, { tools })),
    ...(await Promise.all(nodes.map((count) => automation(user, count, "in a chain")))),
    ...(await Promise.all(nodes.map((count) => automation(user, count, "side by side")))),
    ["balance", ({ balance }) => balance],
    ["list of 50 turns", ({ listTurns }) => listTurns],
  ];
}

export function interfaces(): Promise<void> {
  const config = { models: { small: { context_tokens: 2_000_000 } } };
  return deploy(async (deployment) => {
    const user = await deployment.account();
    await repeat(() => turn(user), { rounds: size(500, 50), clients: 8 });
    const [all, grid] = [await features(user), new Grid<Cost>("feature")];
    await eachInterface(user, deployment.earmark.server.grpcUrl, async (name, through) => {
      for (const [feature, workFor] of all) {
        const work = workFor(through);
        if (work) grid.set(feature, name, await measure(deployment, work, 0.25));
      }
    });
    grid.print("Wall ms, one at a time:", ({ wall }) => wall);
    grid.print("Earmark's CPU ms, api and worker:", ({ earmark }) => earmark);
    grid.print("Postgres's CPU ms:", ({ postgres }) => postgres);
  }, config);
}
