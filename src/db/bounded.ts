import pg from "pg";
import { YokeError } from "../core/errors.js";
import { bytesPerValue, shapeOf } from "../core/json-shape.js";
import { borrow } from "./connections/borrow.js";

/** How much of a result has arrived. */
export interface ResultSize {
  /** The memory that it takes once parsed. */
  bytes: number;
  wholeRows: number;
}

/** Is called as each field arrives. It throws to give the result up. */
export type Meter = (size: ResultSize) => void;

export interface Bounds {
  meter: Meter;
  /** SQL to run first, in one transaction with the statement. */
  preamble?: string;
  /** Has the database cancel the statement after so long. */
  timeoutMs?: number;
}

class GivenUp extends Error {}

const jsonTypes = new Set<number>([pg.types.builtins.JSON, pg.types.builtins.JSONB]);
/** How long the rest of a result that was given up may take to arrive. It could be a gigabyte. */
const discardMs = 30;

/**
 * Runs a statement, and gives a function that parses its rows, so that the caller chooses when. With a preamble or a
 * timeout, a statement whose result is given up is also rolled back.
 */
export async function boundedQuery(pool: pg.Pool, config: pg.QueryConfig, bounds: Bounds): Promise<() => unknown[]> {
  // Thrown from inside, the meter's refusal would pass for a broken connection, and cost a new one.
  const result = await borrow(pool, (client) =>
    runWithin(client, config, bounds).catch((error: unknown) =>
      error instanceof GivenUp ? error : Promise.reject(error),
    ),
  );
  if (result instanceof GivenUp) throw result.cause;
  return () => {
    for (const { name, dataTypeID } of result.fields) {
      const parse = (config.types ?? pg.types).getTypeParser(dataTypeID);
      for (const row of result.rows) if (row[name] !== null) row[name] = parse(row[name]);
    }
    return result.rows;
  };
}

async function runWithin(client: pg.PoolClient, config: pg.QueryConfig, bounds: Bounds): Promise<pg.QueryResult> {
  const { meter, preamble, timeoutMs } = bounds;
  const setup = [timeoutMs && `set local statement_timeout = ${timeoutMs}`, preamble].filter(Boolean).join("; ");
  if (!setup) return readText(client, config, meter);
  try {
    await client.query(`begin; ${setup}`);
    const result = await readText(client, config, meter);
    await client.query("commit");
    return result;
  } catch (error) {
    await client.query("rollback").catch(() => disconnect(client));
    if (!timeoutMs || (error as pg.DatabaseError).code !== "57014") throw error;
    throw new YokeError("YK413", `the request needs over ${timeoutMs} ms of the database: ask for less`);
  }
}

async function readText(client: pg.PoolClient, config: pg.QueryConfig, meter: Meter): Promise<pg.QueryResult> {
  const size: ResultSize = { bytes: 0, wholeRows: -1 };
  let columns = 0;
  let cutOff: NodeJS.Timeout | undefined;
  function getTypeParser(oid: number): (text: string) => string {
    const beginsRow = columns++ === 0;
    return (text) => {
      const values = jsonTypes.has(oid) ? shapeOf(text).values : 0;
      size.bytes += 2 * text.length + bytesPerValue * values;
      if (beginsRow) size.wholeRows++;
      try {
        meter(size);
      } catch (cause) {
        cutOff = setTimeout(disconnect, discardMs, client);
        throw new GivenUp("The result was given up", { cause });
      }
      return text;
    };
  }
  try {
    return await client.query({ ...config, types: { getTypeParser } as pg.CustomTypesConfig });
  } finally {
    clearTimeout(cutOff);
  }
}

/** The pool replaces a client that has been ended. */
function disconnect(client: pg.PoolClient): void {
  void (client as pg.PoolClient & pg.Client).end().catch(() => {});
}
