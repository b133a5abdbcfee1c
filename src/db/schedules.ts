import { inBatches } from "./batch-size.js";
import { call } from "./call.js";
import type { Queryable } from "./query.js";

/** Each call fires a batch of the timers that are due, and says whether there may be more. */
export function scheduleFirer(db: Queryable): () => Promise<boolean> {
  return inBatches(100, async (window) => (await call(db, "yoke_private.schedules_fire", window)) === true);
}

export interface FollowUp {
  prompt: string;
  at?: string;
  inSeconds?: number;
}

/**
 * Sets the timer that a tool call asks for, unless an earlier run of the call has. Gives the time at which it fires.
 */
export async function addFollowUp(db: Queryable, callId: string, { prompt, at, inSeconds }: FollowUp): Promise<Date> {
  // An interval's text cannot have an exponent.
  const delay = inSeconds === undefined ? null : `${inSeconds.toFixed(6)} seconds`;
  return (await call(db, "yoke_private.follow_up_add", { callId, prompt, runAt: at ?? null, delay })) as Date;
}
