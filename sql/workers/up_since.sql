-- When workers could first have been heard from again, after a restart, a crash or a failover of PostgreSQL.
create or replace function yoke_private.up_since() returns timestamptz
language plpgsql as $$
declare
  v_since timestamptz := (
    select u.since from yoke_private.uptime u where u.postmaster_started_at = pg_postmaster_start_time()
  );
begin
  if v_since is null then
    delete from yoke_private.uptime u where u.postmaster_started_at <> pg_postmaster_start_time();
    insert into yoke_private.uptime values (pg_postmaster_start_time()) on conflict do nothing;
  end if;
  return coalesce(v_since, yoke_private.now());
end $$;
