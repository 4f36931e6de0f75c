// What the load asks for, and all that was seen of it from outside.

import { randomUUID } from "node:crypto";
import type { Json } from "../support/index.ts";
import type { Random } from "../support/random.ts";

/** Every model call uses its whole cap, so a hold has no slack that could hide an overspend. */
export const STEP_TOKENS = 16;
export const STEP_PRICE = 32;

export const TOOLS = {
  lookup: { micros: 100, idempotent: true, approval: false },
  report: { micros: 200, idempotent: true, approval: false },
  pay: { micros: 400, idempotent: false, approval: false },
  wire: { micros: 800, idempotent: false, approval: true },
};
export type ToolName = keyof typeof TOOLS;

export interface Account {
  accountId: string;
  key: string;
  /** Short of money, so that its turns compete for the last micros. */
  poor: boolean;
  granted: number;
}

/** The work of one turn. Its id is the message, by which the provider finds the plan. */
export interface Job {
  id: string;
  account: Account;
  /** The tools that each model call asks for. One more call gives the final answer. */
  plan: ToolName[][];
  pauseMs: number;
  /** What goes wrong the first time that the provider serves it. */
  mishap?: "refused" | "cut early" | "cut late";

  /** How often the provider began each step. */
  served: number[];
  /** Unknown for an automation's node that never started. */
  turnId?: string;
  /** What each reader had been told at the end. */
  views: View[];
  cancelAcknowledged?: boolean;
  /** The contents of the uploads that its message bound. */
  bound?: string[];
  /** For a node, what its run said that it cost. */
  charged?: number;
}

/** A stream, with rewinds applied. */
export interface View {
  text: string;
  events: Json[];
}

export function newJob(account: Account, random: Random, plan?: ToolName[][]): Job {
  const names = ["lookup", "lookup", "report", "pay", "pay", "wire"] as const;
  const step = (): ToolName[] => Array.from({ length: random.between(1, 2) }, () => random.pick(names));
  return {
    id: randomUUID(),
    account,
    plan: plan ?? Array.from({ length: random.percent(25) ? random.between(1, 2) : 0 }, step),
    pauseMs: random.pick([0, 5, 20, 80]),
    mishap: random.percent(2) ? random.pick(["refused", "cut early", "cut late"] as const) : undefined,
    served: [],
    views: [],
  };
}
