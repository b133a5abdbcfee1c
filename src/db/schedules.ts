import { type Queryable, queryOne } from "./query.js";

/** Fires the timers that are due. True if there may be more. */
export async function fireSchedules(db: Queryable): Promise<boolean> {
  return (await queryOne<{ more: boolean }>(db, "select yoke_private.schedules_fire() as more")).more;
}

export interface FollowUp {
  prompt: string;
  at?: string;
  inSeconds?: number;
}

/** Sets the timer that a tool call asks for, unless an earlier run of the call has. Gives the time at which it fires. */
export async function addFollowUp(db: Queryable, callId: string, { prompt, at, inSeconds }: FollowUp): Promise<Date> {
  const statement = "select yoke_private.follow_up_add($1, $2, $3, make_interval(secs => $4)) as run_at";
  return (await queryOne<{ runAt: Date }>(db, statement, [callId, prompt, at, inSeconds])).runAt;
}
