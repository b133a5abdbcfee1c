-- Runs after every migration. New objects reach the roles that have a level, and lose what PUBLIC
-- and the database's default privileges gave them.
create or replace function yoke_private.access_sync() returns void
language plpgsql as $$
begin
  perform yoke_private.access_apply('public', null);
  perform yoke_private.access_apply(a.grantee::regrole::text, case
    when bool_or(o.name = 'access_sync') then null -- no level includes this, so default privileges did it
    when bool_or(o.name = 'app_level') then 'app'
    when bool_or(o.name = 'member_level') then 'member'
  end)
  from (
    select p.proname, p.proacl, p.proowner from pg_proc p where p.pronamespace = 'yoke_private'::regnamespace
    union all
    select null, d.defaclacl, d.defaclrole from pg_default_acl d join pg_namespace n on n.nspowner = d.defaclrole
    where n.nspname = 'yoke_private' and d.defaclnamespace = 0
  ) o (name, acl, owner), aclexplode(o.acl) a
  where a.grantee not in (0, o.owner)
  group by a.grantee;
end $$;
