// The compatible endpoints' CPU against the native one's.

import { aiSdkTurn, openaiTurn } from "../interfaces/compatible.ts";
import { deploy } from "../support/deployment.ts";
import { rotation, turn } from "../support/http.ts";
import { type Cost, loadColumns, measure } from "../support/measure.ts";
import { message } from "../support/model.ts";
import { size } from "../support/options.ts";
import { percent, table } from "../support/table.ts";

const CLIENTS = 32;
const CHUNKS = 100;

export function compatible(): Promise<void> {
  return deploy(async (deployment) => {
    const [next, text] = [rotation(await deployment.accounts(10)), message({ chunks: CHUNKS })];
    const endpoints = Object.entries({
      native: () => turn(next(), text),
      "OpenAI, streamed": () => openaiTurn(next(), text, true),
      "OpenAI, whole": () => openaiTurn(next(), text, false),
      "AI SDK": () => aiSdkTurn(next(), text),
    }).map(([endpoint, work]) => ({ endpoint, work, costs: [] as Cost[] }));

    // In rounds, so that a slow spell of the machine falls on all of them.
    const rounds = size(3, 1);
    for (let round = 0; round < rounds; round++) {
      for (const { work, costs } of endpoints) costs.push(await measure(deployment, work, 1, CLIENTS));
    }
    const medians = endpoints.map(({ costs }) => costs.sort((a, b) => a.earmark - b.earmark)[rounds >> 1]);
    const rows = medians.map((cost, index) => ({
      endpoint: endpoints[index].endpoint,
      "Earmark CPU of native": percent(cost.earmark, medians[0].earmark),
      ...loadColumns(cost),
    }));
    table(`A turn of ${CHUNKS} chunks, with ${CLIENTS} clients:`, rows);
  });
}
