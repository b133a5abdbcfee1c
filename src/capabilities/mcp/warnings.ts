import { LRUCache } from "lru-cache";
import type { Log } from "../../core/log.js";

export type Warn = (fields: Record<string, string | undefined>, message: string) => void;

/** Every step meets the same fault again, so each is logged once in ten minutes. */
export function warner(log: Log): Warn {
  const recent = new LRUCache<string, true>({ max: 2000, ttl: 600_000 });
  return (fields, message) => {
    const key = JSON.stringify([fields, message]);
    if (recent.has(key)) return;
    recent.set(key, true);
    log.warn(fields, message);
  };
}
