import type { Log } from "../core/log.js";
import { Listener } from "../db/connections/listener.js";
import type { Queryable } from "../db/query.js";
import { named } from "./connections.js";

export interface ListenOptions {
  workerId: string;
  databaseUrl: string;
  listenUrl: string | undefined;
  db: Queryable;
  log: Log;
  /** Gets the name of a task, or "heartbeat". */
  onWake(task: string): void;
  /** Called after each attempt to listen. */
  onReport(): void;
}

const pollingNotice =
  "Notifications do not arrive, so the worker is polling. Set YOKE_LISTEN_URL to a direct connection.";

/** Listens for a worker's wake-ups, and says once if they cannot arrive. */
export function listenForWakeUps(options: ListenOptions): Listener {
  const { workerId, databaseUrl, listenUrl, db, log, onWake, onReport } = options;
  let isExplained = false;
  return new Listener({
    // Other workers look for this name, to learn of this one's death at once.
    connection: { connectionString: named(listenUrl ?? databaseUrl, `yoke listener ${workerId}`) },
    db,
    channels: { yoke_wake: onWake },
    onState(state) {
      onReport();
      if (state === "listening") onWake("heartbeat");
      // A lost connection is only news if it is to a URL of its own, and that has never worked.
      else if (!isExplained && (state === "deaf" || listenUrl)) log.warn({ listener: state }, pollingNotice);
      else return;
      isExplained = true;
    },
  });
}
