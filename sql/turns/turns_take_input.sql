-- Gives each turn the input that waits in its monologue, except follow-ups that are held until it ends, and others'
-- input that is to have its own turn. Other input from anyone but its requester leaves a turn with none, for good.
create or replace function yoke_private.turns_take_input(p_turn_ids uuid[], p_monologue_ids uuid[]) returns void
language plpgsql as $$
declare
  v_turn_ids uuid[];
  v_asker_ids uuid[];
  v_hidden_ids uuid[];
begin
  with taken as (
    update yoke_private.awaiting_input i set turn_id = p_turn_ids[array_position(p_monologue_ids, i.monologue_id)]
    where i.monologue_id = any (p_monologue_ids)
      and (i.trace ->> 'heldBy')::uuid is distinct from p_turn_ids[array_position(p_monologue_ids, i.monologue_id)]
      and (i.trace -> 'ownTurn' is null or i.asker_id is not distinct from (
        select t.requester_actor_id from yoke_private.live_turns t where t.monologue_id = i.monologue_id
      ))
    returning i.id, i.turn_id, i.asker_id, i.trace ? 'ownTurn' as is_hidden
  )
  select array_agg(t.turn_id), array_agg(t.asker_id), array_agg(t.id) filter (where t.is_hidden)
  into v_turn_ids, v_asker_ids, v_hidden_ids from taken t;
  if v_hidden_ids is not null then
    perform yoke_private.inputs_show(v_hidden_ids);
  end if;
  if v_turn_ids is not null then
    update yoke_private.live_turns t set requester_actor_id = null
    where t.id = any (array(
      select own.id from unnest(v_turn_ids, v_asker_ids) i (turn_id, asker_id),
        yoke_private.live_turn_by_id(i.turn_id) own
      where own.requester_actor_id is distinct from i.asker_id
    ));
  end if;
end $$;
