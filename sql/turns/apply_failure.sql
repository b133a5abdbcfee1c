-- Fails turns, each with its cause and the notice for its forum.
create or replace function yoke_private.apply_failure(p_changes jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.turn_stop(t, 'failed', c.error, c.notice)
  from jsonb_populate_recordset(null::yoke_private.failure_change, p_changes) c,
    yoke_private.live_turn_by_id(c."turnId") t;
end $$;
