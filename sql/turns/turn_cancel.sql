create or replace function yoke.turn_cancel(tenant_id text, turn_id uuid) returns setof yoke.turns rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_turn yoke_private.live_turns;
begin
  perform yoke_private.lock_forum(tenant_id, (yoke_private.find_turn(tenant_id, turn_id)).conversation_id);
  select * into v_turn from yoke_private.live_turns t where t.id = turn_id;
  if found then
    perform yoke_private.outbox_withhold(v_turn.join_id, turn_id, 'cancelled');
    perform yoke_private.turn_stop(v_turn, 'cancelled', null, null);
  end if;
  return next yoke_private.find_turn(tenant_id, turn_id);
end $$;

comment on function yoke.turn_cancel is
  'Stops a turn: its model call and tools are aborted, and nothing more of it is forwarded. '
  'A turn that has ended is returned as it is.';
call yoke_private.allow('app', 'yoke.turn_cancel');
call yoke_private.pin_plans('yoke.turn_cancel');
