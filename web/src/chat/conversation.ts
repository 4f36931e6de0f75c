import { EarmarkError, type TurnEvent } from "@earmark/client";
import { v7 as uuid } from "uuid";
import { earmark } from "../earmark";
import { refresh } from "../ui/queries";
import { Store } from "../ui/store";
import { type Draft, DraftStore } from "./draft";
import { applyEvent, applyFailure, blankExchange, type Exchange, isLive } from "./exchange";
import { loadHistory } from "./history";

interface State {
  /** Unset until the history has loaded. */
  exchanges?: Exchange[];
  error?: string;
}

/** A session's exchanges. It lives outside the components, so an answer streams on while another page is shown. */
export class Conversation extends Store<State> {
  readonly draft: DraftStore;
  #lastSent?: { draft: Draft; idempotencyKey: string };
  #submission = new AbortController();
  #frame = 0;

  constructor(
    readonly sessionId: string,
    isNew: boolean,
  ) {
    super(isNew ? { exchanges: [] } : {});
    this.draft = new DraftStore(sessionId);
  }

  get last(): Exchange | undefined {
    return this.value.exchanges?.at(-1);
  }

  get busy(): boolean {
    return !this.value.exchanges || (this.last !== undefined && isLive(this.last));
  }

  /** Reads the stored history, and follows the turn that is running. */
  async load(): Promise<void> {
    const before = this.value;
    try {
      const { exchanges, agent } = await loadHistory(this.sessionId);
      if (this.value !== before) return;
      this.set({ exchanges });
      this.draft.edit({ agent: this.draft.value.agent ?? agent });
    } catch (error) {
      if (this.value === before) this.set({ ...before, error: EarmarkError.from(error).message });
      return;
    }
    const { last } = this;
    if (last?.status === "running") await this.#follow(earmark.watch(last.turnId, { onEvent: this.#onEvent }));
  }

  async send(draft: Draft, idempotencyKey: string = uuid()): Promise<void> {
    if (this.busy) return;
    const turnId = uuid();
    const attachments = draft.files.map(({ name, size }) => ({ name, sizeBytes: size, pending: true }));
    const earlier = this.value.exchanges?.filter(({ status }) => status !== "unsent") ?? [];
    this.set({ exchanges: [...earlier, { ...blankExchange(turnId, "sending"), message: draft.message, attachments }] });
    this.#lastSent = { draft, idempotencyKey };
    this.#submission = new AbortController();
    this.draft.keepUnsent(draft.message);
    const sending = earmark.send(
      { ...draft, turnId, idempotencyKey, sessionId: this.sessionId },
      {
        signal: this.#submission.signal,
        onEvent: this.#onEvent,
        onUpload: (upload, index) =>
          this.#change((last) => ({ ...last, attachments: last.attachments.with(index, upload) })),
        onPhase: (phase) => {
          if (phase !== "running") return;
          this.#change((last) => ({ ...last, status: "running" }));
          this.draft.keepUnsent("");
          refresh();
        },
      },
    );
    await this.#follow(sending);
  }

  /**
   * Sends an unsent message again, under its old key in case it did arrive.
   * One that ran is in the history already, so the agent is asked to go on.
   */
  retry(): Promise<void> {
    if (this.last?.status === "unsent" && this.#lastSent)
      return this.send(this.#lastSent.draft, this.#lastSent.idempotencyKey);
    return this.send({ message: "Continue.", files: [], agent: this.draft.value.agent });
  }

  /** Moves an unsent message back into the composer. */
  editUnsent(): void {
    this.set({ exchanges: this.value.exchanges?.slice(0, -1) });
    this.draft.edit({ ...this.#lastSent?.draft });
  }

  /** A running turn is read to its end, which says what it cost. */
  async stop(): Promise<void> {
    if (this.last?.status === "running") await earmark.cancelTurn({ turnId: this.last.turnId });
    else this.#submission.abort(new Error("you stopped it"));
  }

  async #follow(turn: Promise<unknown>): Promise<void> {
    try {
      await turn;
    } catch (cause) {
      const error = EarmarkError.from(cause);
      this.#change((last) => applyFailure(last, error));
      // The history has what a failed turn cost, and a message that arrived although its reply did not.
      if (error.code === "idempotency_conflict") this.draft.keepUnsent("");
      if (error.code === "idempotency_conflict" || this.last?.status === "ended") this.load();
    }
    refresh();
  }

  #onEvent = (event: TurnEvent): void => this.#change((last) => applyEvent(last, event));

  /** However many events arrive, the page is drawn once a frame. */
  #change(change: (last: Exchange) => Exchange): void {
    const { last } = this;
    if (!last) return;
    this.value = { exchanges: this.value.exchanges?.with(-1, change(last)) };
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.notify();
    });
  }
}
