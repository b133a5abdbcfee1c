import type pg from "pg";
import { boundedQuery, type ResultSize } from "../../db/bounded.js";
import { confinement } from "../../db/connections/as-member.js";
import type { Hold } from "./memory.js";
import type { Pace } from "./pace.js";
import { checkResultSize } from "./results.js";

/** Whom statements are run for. */
export interface Use {
  tenantId: string;
  /** They are a member's, run as this actor. */
  actorId?: string | null;
  /** Where their results are counted. */
  hold: Hold;
  /** They change nothing. */
  isRead?: boolean;
  /** They may keep a core busy, so they take turns apart from the others and have a time limit. */
  isCostly?: boolean;
}

/** A result this small is covered by what every request holds. */
const smallResultBytes = 8192;
const costlyTimeoutMs = 5000;

/** Calls one function, and counts its result against the caller's share as it arrives. */
export async function countedQuery(
  pool: pg.Pool,
  pace: Pace,
  { tenantId, actorId, hold, isRead, isCostly }: Use,
  functionName: string,
  config: pg.QueryConfig,
): Promise<{ rows: unknown[] }> {
  const preamble = actorId ? confinement(tenantId, actorId, functionName) : undefined;
  const timeoutMs = isCostly ? costlyTimeoutMs : undefined;
  // A write that commits by itself cannot be refused for its result, so the share is looked at beforehand.
  const canGiveUp = isRead || preamble || timeoutMs;
  if (!canGiveUp) hold.take(0);
  let [held, arrived] = [0, 0];
  function meter(size: ResultSize): void {
    arrived = size.bytes;
    const more = arrived - held;
    if (more <= smallResultBytes) return;
    if (canGiveUp) {
      checkResultSize(size);
      hold.take(more);
    } else hold.add(more);
    held = arrived;
  }
  const parse = await boundedQuery(pool, config, { meter, preamble, timeoutMs })
    .catch((error: unknown) => {
      hold.add(-held);
      throw error;
    })
    // A result that was given up has cost time too. A wait that runs out refuses nothing, since a write is done by now.
    .finally(() => pace.wait(tenantId, arrived).catch(() => {}));
  return { rows: parse() };
}
