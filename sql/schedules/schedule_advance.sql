-- Moves a timer past a firing. Counting from now folds the firings that were missed into this one.
create or replace function yoke_private.schedule_advance(p_schedule yoke_private.schedules) returns void
language plpgsql as $$
declare
  v_next timestamptz := p_schedule.next_run_at;
  v_error text;
begin
  if p_schedule.cron is null then
    delete from yoke_private.schedules s where s.id = p_schedule.id;
    return;
  end if;
  begin
    v_next := yoke_private.cron_next(p_schedule.cron, p_schedule.time_zone, yoke_private.clock());
  exception when invalid_parameter_value then
    -- An upgrade can take a zone's name away, and that must not stop the other timers.
    v_error := sqlerrm;
  end;
  update yoke_private.schedules s set next_run_at = v_next, last_run_at = yoke_private.now(), error = v_error
  where s.id = p_schedule.id;
end $$;
