import pRetry from "p-retry";
import { EarmarkError, isTransient } from "./errors.js";

export interface RetryOptions {
  retries: number;
  signal?: AbortSignal;
  /** Which failures are worth another attempt; the transient ones by default. */
  when?: (error: unknown) => error is EarmarkError;
}

const LONGEST_RETRY_AFTER_SECONDS = 60;

/** Repeats `attempt` with a growing, jittered wait, after any wait that the server asked for. */
export async function retry<T>(
  attempt: () => Promise<T>,
  { retries, signal, when = isTransient }: RetryOptions,
): Promise<T> {
  const shouldRetry = async ({ error }: { error: Error }): Promise<boolean> => {
    if (!when(error)) return false;
    const seconds = error.retryAfterSeconds ?? 0;
    if (seconds > LONGEST_RETRY_AFTER_SECONDS) return false;
    await pause(seconds * 1000, signal);
    return true;
  };
  try {
    return await pRetry(attempt, { retries, minTimeout: 200, maxTimeout: 3000, randomize: true, signal, shouldRetry });
  } catch (error) {
    throw EarmarkError.from(signal?.aborted ? signal.reason : error);
  }
}

function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : milliseconds);
    signal?.addEventListener("abort", wake);
  });
}
