-- Gives up workers that have been silent for 10 seconds, or for 3 if their listening connection has closed too.
-- Silence counts only from p_since: until then, perhaps no worker could reach the database.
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
  loop
    perform from yoke_private.workers w where w.id = v_worker.id and w.seen_at = v_worker.seen_at
    for update skip locked;
    if found then
      perform yoke_private.worker_remove(v_worker.id);
      perform yoke_private.worker_disconnect(v_worker, interval '0');
    else
      -- Its own heartbeat may hold the row, cut off just before the commit. One that has just begun is left alone.
      perform yoke_private.worker_disconnect(v_worker, interval '5 seconds');
    end if;
  end loop;
end $$;
