import type { Earmark, Gate, Stream, User } from "../support/index.ts";
import type { Random } from "../support/random.ts";
import type { Books, Hold } from "./books.ts";

/** Time moves in steps of five hours, so nothing is ever on the edge of this. */
export const WINDOW_HOURS = 12;

/** What a turn's model will do, and what it was allowed. */
export interface TurnPlan {
  feature?: "largeModel";
  outputTokens: number;
  callsTool: boolean;
  percent?: number;
  cap?: number;
  gate: Gate;
  stream?: Stream;
}

export interface World {
  earmark: Earmark;
  users: User[];
  random: Random;
  /** As they are before the operation. */
  books: Books;
  turns: Map<string, TurnPlan>;
}

/** `predict` changes a copy of the books and says what the reply will be. `act` asks the server. */
export interface Operation {
  predict(books: Books): string;
  act(): Promise<string>;
}

/** Gives nothing if there is nothing to do it to. */
export type Chooser = (world: World) => Operation | undefined;

/** An operation on a hold that is picked at random among those at a stage. */
export function onHold(
  stage: Hold["stage"],
  choose: (world: World, hold: Hold) => { predict(books: Books, hold: Hold): string; act(): Promise<string> },
): Chooser {
  return (world) => {
    const holds = world.books.holds.filter((hold) => hold.stage === stage);
    if (holds.length === 0) return undefined;
    const picked = world.random.pick(holds);
    const { predict, act } = choose(world, picked);
    return { predict: (books) => predict(books, books.holds[world.books.holds.indexOf(picked)]), act };
  };
}
