import type { BillingBlockEnvelope, ErrorCode, ErrorDetail, Phase } from "./gen/api.js";

export interface Failure extends Omit<ErrorDetail, "code"> {
  /** The server's code; `billing_required` for a block; `aborted` when the caller's signal or callback ended the call. */
  code: ErrorCode | "billing_required" | "aborted";
}

/** How every call fails. An error from `send` always has `phase`, `turnId` and `billingAuthorized`. */
export class EarmarkError extends Error {
  override name = "EarmarkError";
  readonly code: Failure["code"];
  readonly retryAfterSeconds?: number;
  phase?: Phase;
  turnId?: string;
  /** Whether money had been reserved for the turn when this happened. */
  billingAuthorized?: boolean;

  constructor(failure: Failure, options?: ErrorOptions) {
    super(failure.message, options);
    this.code = failure.code;
    this.retryAfterSeconds = failure.retryAfterSeconds;
    this.phase = failure.phase;
    this.turnId = failure.turnId;
    this.billingAuthorized = failure.billingAuthorized;
  }

  static from(cause: unknown): EarmarkError {
    if (cause instanceof EarmarkError) return cause;
    return new EarmarkError(
      { code: "aborted", message: cause instanceof Error ? cause.message : String(cause) },
      { cause },
    );
  }

  toJSON(): Failure {
    const { code, message, phase, turnId, billingAuthorized } = this;
    return { code, message, phase, turnId, billingAuthorized };
  }
}

/** Money stands in the way. `onBillingBlock` has already seen `block`. */
export class BillingBlockError extends EarmarkError {
  override name = "BillingBlockError";

  constructor(readonly block: BillingBlockEnvelope) {
    super({ ...block, code: "billing_required" });
  }
}

export function hasCode(error: unknown, ...codes: Failure["code"][]): error is EarmarkError {
  return error instanceof EarmarkError && codes.includes(error.code);
}

/** Whether the same request may succeed later. */
export function isTransient(error: unknown): error is EarmarkError {
  return hasCode(error, "unavailable", "rate_limited");
}
