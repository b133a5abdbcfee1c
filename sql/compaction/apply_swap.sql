-- Stores compactions. One that is sent twice, or was written from something that has since been erased, is dropped.
create or replace function yoke_private.apply_swap(p_changes jsonb) returns void
language plpgsql as $$
declare
  v_swap yoke_private.swap_change;
begin
  for v_swap in
    select c.* from jsonb_populate_recordset(null::yoke_private.swap_change, p_changes) c,
      yoke_private.live_turn_by_id(c."turnId") t, yoke_private.conversation_by_id(t.monologue_id) m
    where m.id = c."monologueId" and m.erasures = c."historyVersion"
  loop
    if v_swap.summary is not null then
      perform yoke_private.monologue_swap(v_swap);
    end if;
    perform yoke_private.chore_finish(v_swap."turnId", 'compaction');
  end loop;
end $$;
