-- Hands turns back to the queue. With an error, the step counts as tried.
create or replace function yoke_private.apply_release(p_changes jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.turn_release(t.id, 'queued', c."delayMs" * interval '1 millisecond', c.error)
  from jsonb_populate_recordset(null::yoke_private.release_change, p_changes) c,
    yoke_private.live_turn_by_id(c."turnId") t
  -- The step before it in the same commit may have left the turn waiting.
  where t.status = 'running';
end $$;
