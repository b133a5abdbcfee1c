-- Names the present life of the data. It changes after a restart, a crash, a failover or a restore, which are the ways
-- to lose commits, and is null until the first heartbeat since. A dump does not keep xmin, nor a copy its source's oid.
create or replace function yoke_private.epoch() returns text
language plpgsql stable as $$
begin
  return (
    select concat_ws('-', date_part('epoch', u.since), u.xmin, d.oid)
    from yoke_private.uptime u, pg_database d
    where u.postmaster_started_at = pg_postmaster_start_time() and d.datname = current_database()
  );
end $$;
