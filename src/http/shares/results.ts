import { YokeError } from "../../core/errors.js";
import type { ResultSize } from "../../db/bounded.js";

/** The memory that one result may take, unless it is one row. There is room for a full page of a transcript. */
const maxResultBytes = 12 * 2 ** 20;

export class ResultTooLarge extends YokeError {
  readonly rowsThatFit: number;

  constructor(rowsThatFit: number) {
    super("YK413", `the result is too large after ${rowsThatFit} rows: ask for fewer`);
    this.rowsThatFit = rowsThatFit;
  }
}

export function checkResultSize({ bytes, wholeRows }: ResultSize): void {
  if (bytes > maxResultBytes && wholeRows > 0) throw new ResultTooLarge(wholeRows);
}

/** Reads up to `maxRows`, or as many as fit in one result. It also gives the number that it asked for in the end. */
export async function readWhatFits<Item>(
  maxRows: number,
  read: (maxRows: number) => Promise<Item[]>,
): Promise<{ items: Item[]; maxRows: number }> {
  try {
    return { items: await read(maxRows), maxRows };
  } catch (error) {
    if (!(error instanceof ResultTooLarge) || maxRows <= 1) throw error;
    // Fewer rows may be other rows, so halving is what ends this soon.
    return readWhatFits(Math.min(error.rowsThatFit, maxRows >> 1), read);
  }
}
