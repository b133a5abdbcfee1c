-- Gives up workers that have been silent for 10 seconds, or for 3 if their listening connection has closed too.
-- Silence counts only from p_since: the judge must itself have been able to reach the database.
create or replace function yoke_private.workers_reap(p_since timestamptz) returns void
language plpgsql as $$
declare
  v_worker yoke_private.workers;
begin
  for v_worker in
    select w.* from yoke_private.workers w
    where case
      when greatest(w.seen_at, p_since) > yoke_private.now() - interval '3 seconds' then false
      when greatest(w.seen_at, p_since) < yoke_private.now() - interval '10 seconds' then true
      else w.has_listened
        and not exists (select from pg_stat_activity a where a.application_name = 'yoke listener ' || w.id)
    end
    for update skip locked
  loop
    perform yoke_private.worker_remove(v_worker.id);
    -- Until the kernel gave them up, a statement left half sent would hold its locks, and a listener that reads
    -- nothing would fill the server's queue of notifications.
    perform pg_terminate_backend(a.pid) from pg_stat_activity a
    -- A restored copy of the database still lists the workers of the original.
    where a.datname = current_database() and a.usename = current_user and (
      (a.application_name = 'yoke worker ' || v_worker.id and a.xact_start is not null)
      or (a.application_name = 'yoke listener ' || v_worker.id and v_worker.has_listened)
    );
  end loop;
end $$;
