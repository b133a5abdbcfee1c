import { ModelError } from "../../core/errors.js";
import type { Lease } from "./lease.js";

/** Room for 8 million characters, or 250,000 pieces of a token each. No real model writes as much in one answer. */
const mostOutputBytes = 32_000_000;

/** More than a real model writes after it was told to stop, in characters, with a few added for each piece. */
const mostIgnored = 1_000_000;

/** Text is held twice, in the answer and in its draft, and each time as a chain of its pieces. */
const bytesOf = (characters: number): number => 4 * characters + 112;

export const shortOfMemory = (): ModelError =>
  new ModelError("transient", "The worker had no room for the answer, beside this tenant's other turns");

/** Counts what one model call writes against its turn's memory, and stops the call when it is too much. */
export class OutputMeter {
  readonly #memory: Lease;
  #held = 0;
  #ignored = 0;
  #isClosed = false;

  constructor(memory: Lease) {
    this.#memory = memory;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Gives the reason to stop the call, if there is one. */
  count(characters: number): ModelError | undefined {
    const bytes = bytesOf(characters);
    if (this.#isClosed) {
      this.#ignored += characters + 8;
      // Only an exception stops a model function that pays no heed to its signal.
      if (this.#ignored > mostIgnored) throw new Error("The model call is over, but the model is still writing");
      return;
    }
    if (this.#held + bytes > mostOutputBytes) {
      return new ModelError("permanent", "The model went on writing far past the 1 MiB that a message can hold");
    }
    if (!this.#memory.holdOrRefuse("output", this.#memory.held("output") + bytes)) return shortOfMemory();
    this.#held += bytes;
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#memory.holdOrRefuse("output", Math.max(0, this.#memory.held("output") - this.#held));
  }
}
