// The model as a process of its own. It prints its URL.

import { Model } from "./model.ts";

console.log((await Model.start()).listener.url);
