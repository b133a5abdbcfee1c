import pg from "pg";
import { YokeError } from "../core/errors.js";
import { bytesPerValue, shapeOf } from "../core/json-shape.js";
import { borrow } from "./connections/borrow.js";
import type { Queryable } from "./query.js";

/** Is told the memory that each field of a result needs, before it is parsed. It throws to give the result up. */
export type Meter = (bytes: number, wholeRows: number) => void;

export interface Bounds {
  meter: Meter;
  /** SQL to run first, in one transaction with the statement. */
  preamble?: string;
  /** Has the database cancel the statement after so long. */
  timeoutMs?: number;
}

const jsonTypes = new Set<number>([pg.types.builtins.JSON, pg.types.builtins.JSONB]);
/** How long the rest of a result that was given up may take to arrive. It could be a gigabyte. */
const discardMs = 30;

/** With a preamble or a timeout, a statement whose result is given up is also rolled back. */
export function bounded(pool: pg.Pool, { meter, preamble, timeoutMs }: Bounds): Queryable {
  const setup = [timeoutMs && `set local statement_timeout = ${timeoutMs}`, preamble].filter(Boolean).join("; ");
  return {
    query: (config) =>
      borrow(pool, async (client) => {
        if (!setup) return metered(client, config, meter);
        try {
          await client.query(`begin; ${setup}`);
          const result = await metered(client, config, meter);
          await client.query("commit");
          return result;
        } catch (error) {
          await client.query("rollback").catch(() => disconnect(client));
          if (!timeoutMs || (error as pg.DatabaseError).code !== "57014") throw error;
          throw new YokeError("YK413", `the request needs over ${timeoutMs} ms of the database: ask for less`);
        }
      }),
  };
}

async function metered(client: pg.PoolClient, config: pg.QueryConfig, meter: Meter): Promise<pg.QueryResult> {
  let [columns, wholeRows] = [0, -1];
  let cutOff: NodeJS.Timeout | undefined;
  function getTypeParser(oid: number): (text: string) => unknown {
    const parse = (config.types ?? pg.types).getTypeParser(oid);
    const beginsRow = columns++ === 0;
    return (text) => {
      if (beginsRow) wholeRows++;
      try {
        meter(2 * text.length + (jsonTypes.has(oid) ? bytesPerValue * shapeOf(text).values : 0), wholeRows);
      } catch (error) {
        cutOff = setTimeout(disconnect, discardMs, client);
        throw error;
      }
      return parse(text);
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
