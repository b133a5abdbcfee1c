import { setTimeout as sleep } from "node:timers/promises";
import { withConnection } from "../db/connections/with-connection.js";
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
    // A subscription's queue waits for the app, so no worker would ever empty it.
    const workLeft = async () => (await readBacklog(db)).filter(({ stage }) => !stage.startsWith("subscription:"));
    for (let backlog = await workLeft(); backlog.length > 0; backlog = await workLeft()) {
      if (Date.now() > deadline) {
        const left = backlog.map(({ stage, pending }) => `${pending} in ${stage}`).join(", ");
        throw new Error(`Work is left after ${timeoutMs} ms (${left}): is a worker running?`);
      }
      await sleep(10);
    }
  });
}
