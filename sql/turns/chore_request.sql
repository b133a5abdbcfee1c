-- Has a chore done in a locked monologue before its live turn's next step, or else by a turn that does nothing more.
create or replace function yoke_private.chore_request(p_monologue_id uuid, p_chore text) returns void
language plpgsql as $$
declare
  v_is_new boolean := exists (select from yoke_private.turns_start(array[p_monologue_id], null));
begin
  update yoke_private.live_turns t set
    chores = array_remove(t.chores, p_chore) || p_chore, only_chores = t.only_chores or v_is_new
  where t.monologue_id = p_monologue_id;
end $$;
