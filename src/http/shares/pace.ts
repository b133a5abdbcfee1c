import { setTimeout as sleep } from "node:timers/promises";
import { FairQueue } from "../../core/fair-queue.js";
import { HttpError } from "../errors.js";
import { inTurn } from "./waiting.js";

/** Parsing so many keys and values, and writing them out again, takes a fraction of a millisecond. */
const valuesPerMs = 1000;
const unnoticedValues = 10_000;

/** Spaces out the work on JSON that has very many values, so that the event loop is free for others most of the time. */
export class Pace {
  readonly #queue = new FairQueue({ slots: 1 });

  /** Settles when it is this tenant's turn to handle so many values. */
  async wait(tenantId: string, values: number): Promise<void> {
    if (values < unnoticedValues) return;
    const refusal = () => new HttpError("YK429", "this tenant has too much large JSON under way");
    await new Promise<void>((go, refuse) => {
      inTurn(this.#queue, tenantId, refusal, () => {
        go();
        return sleep(values / valuesPerMs);
      }).catch(refuse);
    });
  }
}
