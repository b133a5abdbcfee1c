-- Ends a silent worker's transactions of at least this age and, with no age, its listener. A statement left half sent
-- would hold its locks, and a listener that reads nothing would fill the server's queue of notifications.
-- Its idle connections time out by themselves, or belong to a pooler.
create or replace function yoke_private.worker_disconnect(p_worker yoke_private.workers, p_age interval) returns void
language plpgsql as $$
begin
  perform pg_terminate_backend(a.pid) from pg_stat_activity a
  -- A restored copy of the database still lists the workers of the original.
  where a.datname = current_database() and a.usename = current_user and (
    -- By the comment and not by the name, which a pooler's connection keeps for a moment when it changes hands.
    (starts_with(a.query, '/* yoke ' || p_worker.id)
      and abs(date_part('epoch', yoke_private.stopwatch() - a.xact_start))
      >= date_part('epoch', p_age))
    or (a.application_name = 'yoke listener ' || p_worker.id and p_worker.has_listened and p_age = '0')
  );
exception when insufficient_privilege then
  -- Some hosts deny the function, and then the server's keepalives have to do.
  return;
end $$;
