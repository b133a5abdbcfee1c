import type { Json } from "../core/body.js";
import { type Queryable, queryOne } from "./query.js";

export interface ForumActivity {
  /** An agent is working, or a copy is on its way. Once this is false, every reply is in the forum. */
  isBusy: boolean;
  /** The error of the latest turn, which has failed or is to be tried again. */
  trouble: { turnId: string; hasFailed: boolean; error: string } | null;
  approvals: { id: string; name: string; input: Json }[];
}

/** Reads in one snapshot, so that work which moves from one stage to the next is never missed. */
export function readForumActivity(db: Queryable, forumId: string): Promise<ForumActivity> {
  return queryOne(
    db,
    `select
      exists (
        select from unnest(yoke_private.with_children(array[$1::uuid])) f (id)
        where exists (select from yoke.turns where conversation_id = f.id and status in ('queued', 'running'))
          or exists (
            select from yoke_private.outbox o join yoke_private.joins j on j.id = o.join_id where j.forum_id = f.id
          )
          or exists (
            select from yoke_private.due_delegations join yoke_private.delegations d using (call_id)
            where d.child_id = f.id
          )
          or exists (
            select from yoke_private.due_transfers q join yoke.turns t on t.id = q.turn_id
            where t.conversation_id = f.id
          )
      ) as is_busy,
      (
        select case when error is not null then
          json_build_object('turnId', id, 'hasFailed', status = 'failed', 'error', error) end
        from yoke.turns where conversation_id = $1 order by id desc limit 1
      ) as trouble,
      (
        select coalesce(json_agg(json_build_object('id', id, 'name', name, 'input', input) order by id), '[]')
        from yoke.approvals where conversation_id = $1 and status = 'pending'
      ) as approvals`,
    [forumId],
  );
}
