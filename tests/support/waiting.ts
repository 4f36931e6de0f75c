import { setTimeout as sleep } from "node:timers/promises";

type Truthy<T> = Exclude<T, false | 0 | "" | null | undefined>;

/** Polls until `check` gives something truthy, and returns that. */
export async function until<T>(check: () => T | Promise<T>, timeoutMs = 45_000): Promise<Truthy<T>> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    const value = await check();
    if (value) return value as Truthy<T>;
    if (Date.now() > deadline) throw new Error(`Still not true after ${timeoutMs} ms: ${check}`);
    await sleep(pause);
  }
}

/** Holds a scripted server at one point until the test lets it go on. */
export class Gate {
  /** How many have come to the gate so far. */
  arrivals = 0;
  open!: () => void;
  private readonly opened = new Promise<void>((resolve) => {
    this.open = resolve;
  });

  pass(): Promise<void> {
    this.arrivals += 1;
    return this.opened;
  }

  async reached(count = 1): Promise<void> {
    await until(() => this.arrivals >= count);
  }
}

/** Runs `count` copies of `work` at once. */
export function times<T>(count: number, work: (index: number) => Promise<T>): Promise<T[]> {
  return Promise.all(Array.from({ length: count }, (_, index) => work(index)));
}
