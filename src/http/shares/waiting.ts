import { FairQueue } from "../../core/fair-queue.js";
import type { HttpError } from "../errors.js";

const longestWaitMs = 10_000;

/** Runs `work` in its turn, or throws the refusal if that does not come in time. */
export async function inTurn<Result>(
  queue: Pick<FairQueue, "run">,
  key: string,
  refusal: () => HttpError,
  work: () => Promise<Result>,
): Promise<Result> {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(refusal()), longestWaitMs);
  try {
    return await queue.run(key, work, patience.signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Lets each key do only so many things at once. */
export class AtOnce {
  readonly #slots: number;
  readonly #refusal: () => HttpError;
  readonly #queues = new Map<string, FairQueue>();

  constructor(slots: number, refusal: () => HttpError) {
    this.#slots = slots;
    this.#refusal = refusal;
  }

  async run<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const queue = this.#queues.get(key) ?? new FairQueue({ slots: this.#slots });
    this.#queues.set(key, queue);
    try {
      return await inTurn(queue, key, this.#refusal, work);
    } finally {
      if (queue.isIdle && this.#queues.get(key) === queue) this.#queues.delete(key);
    }
  }
}
