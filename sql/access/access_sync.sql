-- Runs after every migration. New objects reach the roles that have a level, and lose what PUBLIC
-- and the database's default privileges gave them.
create or replace function yoke_private.access_sync() returns void
language plpgsql as $$
begin
  perform yoke_private.access_apply('public', null);
  perform yoke_private.access_apply(a.grantee::regrole::text, case
    when bool_or(p.proname = 'access_sync') then null -- no level includes this, so default privileges did it
    when bool_or(p.proname = 'app_level') then 'app'
    when bool_or(p.proname = 'member_level') then 'member'
  end)
  from pg_proc p, aclexplode(p.proacl) a
  where p.pronamespace = 'yoke_private'::regnamespace and a.grantee not in (0, p.proowner)
  group by a.grantee;
end $$;
