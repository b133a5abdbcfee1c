-- Takes a chore off a turn whose monologue is locked, and ends the turn if it has nothing else to do.
create or replace function yoke_private.chore_finish(p_turn_id uuid, p_chore text) returns void
language plpgsql as $$
declare
  v_is_over boolean;
begin
  update yoke_private.live_turns t set chores = array_remove(t.chores, p_chore) where t.id = p_turn_id
  returning t.only_chores and t.chores = '{}' into v_is_over;
  if v_is_over then
    perform yoke_private.turns_end(array[p_turn_id], 'done', null);
  end if;
end $$;
