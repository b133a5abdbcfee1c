create or replace function yoke.access_grant(role text, level text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if level is null or level not in ('app', 'member') then
    raise exception 'level must be app or member, not %', quote_nullable(level) using errcode = 'YK400';
  end if;
  perform yoke_private.access_apply(yoke_private.check_grantee(role), level);
end $$;

comment on function yoke.access_grant is
  'Gives an existing role a level, replacing the one it had. app calls the API and reads the tables of all tenants. '
  'member acts as the one actor that the settings yoke.tenant_id and yoke.actor_id name.';
call yoke_private.allow('owner', 'yoke.access_grant');
