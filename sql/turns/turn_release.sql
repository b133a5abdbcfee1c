-- Takes a turn from its worker, whose writes are refused from now on.
create or replace function yoke_private.turn_release(
  p_turn_id uuid, p_status text, p_delay interval default '0', p_error text default null,
  p_crashed boolean default false
) returns void
language plpgsql as $$
begin
  update yoke_private.live_turns t set
    status = p_status, fence = t.fence + 1, worker_id = null, claimed_at = null,
    -- A turn that only changes hands keeps its place in the queue.
    run_at = case when p_delay > '0' then yoke_private.clock() + p_delay else t.run_at end,
    error = coalesce(left(p_error, 2000), t.error),
    failures = t.failures + (p_error is not null and not p_crashed)::integer,
    crashes = t.crashes + p_crashed::integer
  where t.id = p_turn_id;
  if p_status = 'queued' and p_delay = '0' then
    perform yoke_private.wake('processor');
  end if;
end $$;
