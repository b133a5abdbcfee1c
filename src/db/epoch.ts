import { setImmediate } from "node:timers/promises";
import pg from "pg";
import { call } from "./call.js";
import { fromDriver } from "./faults.js";
import type { Queryable } from "./query.js";
import type { TurnState } from "./turns.js";

const changed = (): Error => fromDriver(new Error("The database has been restarted, restored or replaced"));

/**
 * A database begins a new epoch whenever it may have lost commits. This keeps a worker that still remembers those
 * from acting on them: its statements are refused in any epoch but the one in which its holds were last verified.
 */
export class EpochGuard implements Queryable {
  readonly #db: Queryable;
  /** Undefined before the first heartbeat, when the worker remembers nothing, and null between two epochs. */
  #epoch: string | null | undefined;

  constructor(db: Queryable) {
    this.#db = db;
  }

  get epoch(): string | null | undefined {
    return this.#epoch;
  }

  async query(config: pg.QueryConfig): Promise<{ rows: unknown[] }> {
    const epoch = this.#epoch;
    if (epoch === null) throw changed();
    if (epoch === undefined || !config.text.startsWith("select")) return this.#db.query(config);
    // The planner tests a condition that refers to no row once, before it runs the rest.
    const text = `select * from (${config.text}) guarded where yoke_private.check_epoch(${pg.escapeLiteral(epoch)})`;
    const result = await this.#db.query({ ...config, text });
    if (this.#epoch !== epoch) throw changed();
    return result;
  }

  /** Has the database void the holds that rest on lost commits. Until that has succeeded, no statement passes. */
  async enter(db: Queryable, workerId: string, turns: () => TurnState[]): Promise<void> {
    this.#epoch = null;
    // Lets the answers that came before reach their turns.
    await setImmediate();
    const holds = turns().map(({ turnId, fence, monologueId, lastSeq, lastMessageAt, historyVersion }) => ({
      ...{ turnId, fence, monologueId, lastSeq, lastMessageAt, historyVersion },
    }));
    this.#epoch = await call(db, "yoke_private.holds_verify", { workerId, holds });
  }
}
