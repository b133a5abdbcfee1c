-- The time zone in an actor's metadata if it is a real one, and otherwise UTC.
create or replace function yoke_private.time_zone_of(p_tenant_id text, p_actor_id uuid) returns text
language plpgsql stable as $$
declare
  v_zone text := (
    select left(a.metadata ->> 'timeZone', 64) from yoke.actors a where a.id = p_actor_id and a.tenant_id = p_tenant_id
  );
begin
  if v_zone is null then
    return 'UTC';
  end if;
  begin
    perform yoke_private.now() at time zone v_zone;
    return v_zone;
  exception when invalid_parameter_value then
    return 'UTC';
  end;
end $$;
