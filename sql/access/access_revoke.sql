create or replace function yoke.access_revoke(role text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.access_apply(yoke_private.check_grantee(role), null);
end $$;

comment on function yoke.access_revoke is 'Takes away all that access_grant gave a role.';
call yoke_private.allow('owner', 'yoke.access_revoke');
