-- For when the claim of even one turn is refused, or outlasts statement_timeout. Tries out the first turns of each
-- tenant, and puts those at fault off, with their error, so that the others can be claimed.
create or replace function yoke_private.turns_set_aside(p_worker_id uuid) returns void
language plpgsql set lock_timeout = '1s' as $$
declare
  v_turn record;
  v_began timestamptz;
begin
  for v_turn in
    select t.id, t.monologue_id, t.failures from yoke_private.live_turns t
    where t.status = 'queued' and t.run_at <= yoke_private.now()
    order by row_number() over (partition by t.tenant_id order by t.run_at), random() limit 50
  loop
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    v_began := yoke_private.stopwatch();
    begin
      update yoke_private.live_turns t set status = 'running', worker_id = p_worker_id, fence = t.fence + 1
      where t.id = v_turn.id and t.monologue_id = v_turn.monologue_id and t.status = 'queued';
      continue when not found;
      perform yoke_private.turns_advance(array[v_turn.id]);
      set constraints all immediate;
      raise sqlstate 'YT000';
    exception
      when sqlstate 'YT000' then
        null; -- It can be claimed, and the trial is undone.
      when query_canceled or others then
        perform yoke_private.turn_release(v_turn.id, 'queued', delay, sqlerrm)
        from yoke_private.set_aside_delay(sqlstate, sqlerrm, v_began, v_turn.failures) delay where delay is not null;
        exit when sqlstate = '57014';
    end;
  end loop;
end $$;

call yoke_private.pin_plans('yoke_private.turns_set_aside');
