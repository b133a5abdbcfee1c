-- Finds what made a batch fail. A failing row is set aside, and the later rows of its join stay behind it.
create or replace function yoke_private.outbox_copy_singly(p_stage text, p_ids bigint[], p_definitions jsonb)
returns void
language plpgsql as $$
declare
  v_row yoke_private.outbox;
  v_held uuid[] := '{}';
  v_began timestamptz;
begin
  for v_row in select * from yoke_private.outbox o where o.stage = p_stage and o.id = any (p_ids) order by o.id loop
    continue when v_row.join_id = any (v_held);
    v_began := yoke_private.stopwatch();
    begin
      perform yoke_private.outbox_copy(p_stage, array[v_row.id], p_definitions);
      set constraints all immediate;
    exception when query_canceled or others then
      v_held := v_held || v_row.join_id;
      update yoke_private.outbox o set
        attempts = o.attempts + 1, error = sqlerrm, retry_at = yoke_private.clock() + delay
      from yoke_private.set_aside_delay(sqlstate, sqlerrm, v_began, v_row.attempts) delay
      where o.stage = p_stage and o.id = v_row.id and delay is not null;
      -- statement_timeout has come, and what was copied before it is kept.
      exit when sqlstate = '57014';
    end;
  end loop;
end $$;
