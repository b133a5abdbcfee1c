import { setTimeout as sleep } from "node:timers/promises";
import { withConnection } from "../db/connection-error.js";
import { readBacklog } from "../db/status.js";

/**
 * Resolves once every committed post has been dealt with and every reply is in its forum.
 * A turn that is waiting for an approval or an external tool does not hold it up.
 */
export function waitForTurns({
  databaseUrl,
  timeoutMs = 30_000,
}: {
  databaseUrl: string;
  timeoutMs?: number;
}): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  return withConnection(databaseUrl, async (db) => {
    for (let backlog = await readBacklog(db); backlog.length > 0; backlog = await readBacklog(db)) {
      if (Date.now() > deadline) {
        const left = backlog.map(({ stage, pending }) => `${pending} in ${stage}`).join(", ");
        throw new Error(`Work is left after ${timeoutMs} ms (${left}): is a worker running?`);
      }
      await sleep(10);
    }
  });
}
