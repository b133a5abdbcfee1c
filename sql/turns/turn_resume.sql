create or replace function yoke_private.turn_resume(p_turn_id uuid) returns void
language plpgsql as $$
begin
  update yoke_private.live_turns t set status = 'queued', run_at = yoke_private.clock()
  where t.id = p_turn_id and t.status = 'waiting';
  if found then
    perform yoke_private.wake('processor');
  end if;
end $$;
