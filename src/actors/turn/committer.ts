import { setTimeout as sleep } from "node:timers/promises";
import { loggable } from "../../core/log.js";
import { retryTransient } from "../../db/faults.js";
import type { TurnChange, TurnHold, TurnState } from "../../db/turns.js";
import type { TurnDependencies } from "./dependencies.js";

/** Sends one hold's changes to the database, and with them the facts that have been recorded meanwhile. */
export class Committer {
  readonly #dependencies: TurnDependencies;
  readonly #hold: TurnHold;
  readonly #tenantId: string;
  #facts: TurnChange[] = [];
  #recorded = 0;
  #isClosed = false;

  constructor(dependencies: TurnDependencies, hold: TurnHold, tenantId: string) {
    this.#dependencies = dependencies;
    this.#hold = hold;
    this.#tenantId = tenantId;
  }

  /** A fact is numbered, so that one which is sent twice is stored once. */
  record(fact: TurnChange): void {
    this.#facts.push(Object.assign({ fence: this.#hold.fence, ordinal: ++this.#recorded }, fact));
    if (this.#isClosed) this.close();
  }

  /** Gives what comes next, or nothing if the turn has ended, is waiting, or has changed hands. */
  async commit(changes: TurnChange[]): Promise<TurnState | undefined> {
    const { commit, workerGone } = this.#dependencies;
    const facts = this.#facts.splice(0);
    const sent = { hold: this.#hold, tenantId: this.#tenantId, changes, facts };
    try {
      for (let delayMs = 2; ; delayMs = Math.min(2 * delayMs, 250)) {
        const outcome = await retryTransient(() => commit(sent), workerGone);
        if (outcome !== "busy") return outcome === "over" ? undefined : outcome;
        workerGone.throwIfAborted();
        await sleep(delayMs);
      }
    } catch (error) {
      // Apart from now on, so that neither keeps the other from being stored.
      this.#sendAlone(facts);
      throw error;
    }
  }

  /** No more changes will come, so from now on facts go by themselves: a model may answer after it was given up on. */
  close(): void {
    this.#isClosed = true;
    this.#sendAlone(this.#facts.splice(0));
  }

  #sendAlone(facts: TurnChange[]): void {
    if (facts.length === 0) return;
    const { commit, workerGone, log } = this.#dependencies;
    const late = { hold: { ...this.#hold, fence: noFence }, tenantId: this.#tenantId, changes: [], facts };
    retryTransient(() => commit(late), workerGone).catch((error: unknown) =>
      log.warn({ turnId: late.hold.turnId, ...loggable(error) }, "A fact about a turn could not be stored."),
    );
  }
}

/** Matches no turn, so the commit moves none on. */
const noFence = -1;
