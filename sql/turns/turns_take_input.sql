-- Gives each turn the input that waits in its monologue, except follow-ups that are held until it ends.
-- Input from anyone but its requester leaves a turn with none, for good.
create or replace function yoke_private.turns_take_input(p_turn_ids uuid[], p_monologue_ids uuid[]) returns void
language plpgsql as $$
declare
  v_taken record;
begin
  for v_taken in
    update yoke_private.awaiting_input i set turn_id = p_turn_ids[array_position(p_monologue_ids, i.monologue_id)]
    where i.monologue_id = any (p_monologue_ids)
      and (i.trace ->> 'heldBy')::uuid is distinct from p_turn_ids[array_position(p_monologue_ids, i.monologue_id)]
    returning i.turn_id, i.asker_id
  loop
    update yoke_private.live_turns t set requester_actor_id = null
    where t.id = v_taken.turn_id and t.requester_actor_id is not null
      and t.requester_actor_id is distinct from v_taken.asker_id;
  end loop;
end $$;
