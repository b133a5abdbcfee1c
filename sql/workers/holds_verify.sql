-- Lets a worker into a new epoch, which it returns. Lost commits take fences and seqs back, so a hold proves nothing
-- until the database is seen to have the claim and the monologue that it rests on. Any other turn gets a fence beyond
-- the hold's. Null if one of those was locked, and the worker must ask again.
create or replace function yoke_private.holds_verify(p_worker_id uuid, p_holds jsonb) returns text
language plpgsql set lock_timeout = '1s' as $$
declare
  v_hold record;
  v_epoch text := yoke_private.epoch();
begin
  for v_hold in
    select t.id, t.monologue_id, h.fence
    from jsonb_to_recordset(p_holds) h (
      "turnId" uuid, fence integer, "monologueId" uuid, "lastSeq" integer, "lastMessageAt" timestamptz,
      "historyVersion" integer
    ), yoke_private.live_turn_by_id(h."turnId") t
    where t.fence <= h.fence and (
      t.fence = h.fence and t.worker_id = p_worker_id
      and h."lastMessageAt" is not distinct from (
        select m.created_at from yoke.messages m where m.conversation_id = h."monologueId" and m.seq = h."lastSeq"
      )
      and h."historyVersion" <= (select c.erasures from yoke.conversations c where c.id = h."monologueId")
      -- The version may have been reached again, by another erasure than the one that the worker knows of.
      and not exists (
        select from yoke.messages m where m.conversation_id = h."monologueId" and m.erased_at >= t.claimed_at
      )
    ) is not true
  loop
    perform from yoke.conversations c where c.id = v_hold.monologue_id for no key update skip locked;
    if not found then
      v_epoch := null;
      continue;
    end if;
    perform yoke_private.turn_release(t.id, 'queued')
    from yoke_private.live_turn_by_id(v_hold.id) t where t.status = 'running' and t.fence <= v_hold.fence;
    update yoke_private.live_turns t set fence = v_hold.fence + 1 where t.id = v_hold.id and t.fence <= v_hold.fence;
  end loop;
  return v_epoch;
end $$;

call yoke_private.pin_plans('yoke_private.holds_verify');
