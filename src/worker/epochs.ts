import type { Bridge } from "../core/bridge.js";
import type { Log } from "../core/log.js";
import { subscribeBridge } from "../db/deliveries.js";
import type { EpochGuard } from "../db/epoch.js";
import { isTransient } from "../db/faults.js";
import type { Queryable } from "../db/query.js";
import type { TurnState } from "../db/turns.js";
import type { JobRunner } from "./job-runner.js";

export interface EpochOptions {
  workerId: string;
  /** Not behind the guard. */
  db: Queryable;
  guard: EpochGuard;
  runner: JobRunner;
  bridges: Record<string, Bridge>;
  log: Log;
  turns(): TurnState[];
}

/** Gives a function for the epoch that each heartbeat names. In a new one, it sets up again what may have been lost. */
export function followEpochs(options: EpochOptions): (epoch: string) => Promise<void> {
  const { workerId, db, guard, runner, bridges, log, turns } = options;
  let known: string | undefined;
  return async (epoch) => {
    if (epoch !== (known ?? epoch)) {
      for (const [name, bridge] of Object.entries(bridges)) {
        // One that the database refuses was reported at the start.
        await subscribeBridge(db, name, bridge).catch((error: unknown) => isTransient(error) && Promise.reject(error));
      }
      runner.restart();
      log.info({}, "The database has been restarted, restored or replaced. The worker checks its turns.");
    }
    known = epoch;
    if (epoch !== guard.epoch) await guard.enter(db, workerId, turns);
  };
}
