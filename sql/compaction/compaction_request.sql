-- A locked monologue is compacted before its live turn's next step, or else by a turn that does nothing more.
create or replace function yoke_private.compaction_request(p_monologue_ids uuid[]) returns void
language plpgsql as $$
declare
  v_started uuid[] := array(select t.id from yoke_private.turns_start(p_monologue_ids) t);
begin
  update yoke_private.live_turns t set compaction_requested = true, only_compacts = t.only_compacts or t.id = any (v_started)
  where t.monologue_id = any (p_monologue_ids);
end $$;
