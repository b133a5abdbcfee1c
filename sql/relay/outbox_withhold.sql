-- Drops the text that a join, or one turn of it, has yet to forward, and records why, also on the copies that a
-- compaction has made. The forum is locked.
create or replace function yoke_private.outbox_withhold(p_join_id uuid, p_turn_id uuid, p_reason text) returns void
language plpgsql as $$
declare
  v_tenant_id text := (select j.tenant_id from yoke_private.joins j where j.id = p_join_id);
  v_message_ids uuid[];
begin
  with dropped as (
    delete from yoke_private.outbox o
    where o.stage collate "C" = 'egress' and o.tenant_id || '' = v_tenant_id -- as in outbox_of
      and o.join_id = p_join_id and o.message_id is not null
      and (p_turn_id is null or o.turn_id = p_turn_id)
    returning o.message_id
  )
  select array_agg(copy) into v_message_ids from dropped d, unnest(yoke_private.message_copies(d.message_id)) copy;
  perform yoke_private.messages_mark(v_message_ids, jsonb_build_object('withheld', p_reason));
end $$;
