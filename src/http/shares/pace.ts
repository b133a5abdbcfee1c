import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { FairQueue } from "../../core/fair-queue.js";
import { HttpError } from "../errors.js";
import { inTurn } from "./waiting.js";

/** Parsing what takes this much memory, and writing it out again, needs a fraction of a millisecond. */
const bytesPerMs = 100_000;
const unnoticedBytes = 2 ** 20;

/** Spaces out the work on large JSON, a tenant at a time, so that the event loop is mostly free for others. */
export class Pace {
  readonly #queue = new FairQueue({ slots: 1 });

  /** Settles when it is this tenant's turn for JSON that takes so much memory. */
  async wait(tenantId: string, bytes: number): Promise<void> {
    if (bytes < unnoticedBytes) return;
    const refusal = () => new HttpError("YK429", "this tenant has too much large JSON under way");
    await new Promise<void>((go, refuse) => {
      inTurn(this.#queue, tenantId, refusal, async () => {
        go();
        // The rest begins when the work is over, however long that took.
        await setImmediate();
        await sleep(bytes / bytesPerMs);
      }).catch(refuse);
    });
  }
}
