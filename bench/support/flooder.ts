// A flood, with its own model, in a process of its own so that it cannot delay the timing of anything else.
// It prints the model's URL, reads {caller, agent, rate, seconds}, and prints the tally.

import { json } from "node:stream/consumers";
import type { Json } from "../../tests/support/index.ts";
import { Model, message } from "./model.ts";
import { offer } from "./open-loop.ts";

const model = await Model.start();
console.log(model.listener.url);
const { caller, agent, rate, seconds }: Json = await json(process.stdin);
console.log(JSON.stringify(await offer(() => caller, { agent, message: message() }, rate, seconds)));
await model.listener.close();
