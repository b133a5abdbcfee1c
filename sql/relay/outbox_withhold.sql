-- Drops the text that a join, or one turn of it, has yet to forward, and records why. The forum is locked.
create or replace function yoke_private.outbox_withhold(p_join_id uuid, p_turn_id uuid, p_reason text) returns void
language sql as $$
  with dropped as (
    delete from yoke_private.outbox o
    where o.stage = 'egress' and o.join_id = p_join_id and o.message_id is not null and (p_turn_id is null or o.turn_id = p_turn_id)
    returning o.message_id
  )
  update yoke.messages m set trace['withheld'] = to_jsonb(p_reason) where m.id = any (array(select message_id from dropped))
$$;
