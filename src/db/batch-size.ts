import { isBatchFault } from "./faults.js";

const smaller = (size: number): number => Math.ceil(size / 4);

/** Asks for ever fewer rows while the database refuses the batch, as it does one that outlasts statement_timeout. */
export async function shrinking<Result>(size: number, attempt: (size: number) => Promise<Result>): Promise<Result> {
  try {
    return await attempt(size);
  } catch (error) {
    if (size <= 1 || !isBatchFault(error)) throw error;
    return shrinking(smaller(size), attempt);
  }
}

/** The part of a queue to work on: at most `max` rows, after the first `skip`. */
export interface Window {
  max: number;
  skip: number;
}

const successesToGrow = 8;

/**
 * Works through a queue in batches of a size that the database accepts. A row that it refuses even alone is reported,
 * and passed over for a while, so that it holds up no other. `batch` and the result say whether there may be more.
 */
export function inBatches(largest: number, batch: (window: Window) => Promise<boolean>): () => Promise<boolean> {
  let max = largest;
  let successes = 0;
  let skip = 0;
  let skipUntil = 0;
  return async () => {
    const startedAt = performance.now();
    if (startedAt > skipUntil) skip = 0;
    try {
      const hasMore = await batch({ max, skip });
      if (hasMore && ++successes % successesToGrow === 0) max = Math.min(2 * max, largest);
      return hasMore;
    } catch (error) {
      if (!isBatchFault(error)) throw error;
      successes = 0;
      if (max > 1) {
        max = smaller(max);
        return true;
      }
      skip++;
      // Trying it again takes no more than a tenth of the time.
      skipUntil = performance.now() + Math.max(10 * (performance.now() - startedAt), 5000);
      throw error;
    }
  };
}
