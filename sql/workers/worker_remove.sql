-- Its jobs are only wake-ups, so they go with it. Any turn it still has is freed by the next heartbeat.
create or replace function yoke_private.worker_remove(p_worker_id uuid) returns void
language sql as $$
  with removed as (
    delete from yoke_private.workers w where w.id = p_worker_id returning w.job_pool
  )
  delete from yoke_worker._private_jobs where id = any (array(
    select j.id from yoke_worker._private_jobs j
    where j.locked_by in (select job_pool from removed) or (j.locked_by is null and j.key like '%:' || p_worker_id)
    for update skip locked
  ))
$$;
