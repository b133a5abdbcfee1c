create or replace function yoke.turn_get(tenant_id text, turn_id uuid) returns setof yoke.turns rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return next yoke_private.find_turn(tenant_id, turn_id);
end $$;

comment on function yoke.turn_get is
  'One turn.';
call yoke_private.allow('app', 'yoke.turn_get');
call yoke_private.pin_plans('yoke.turn_get');
