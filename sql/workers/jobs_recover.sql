-- Deletes locked jobs that nothing runs, which Graphile Worker would keep for four hours.
create or replace function yoke_private.jobs_recover(p_job_pool text, p_running_tasks jsonb) returns void
language plpgsql as $$
begin
  delete from yoke_worker._private_jobs j where j.id = any (array(
    select v.id from yoke_worker._private_jobs v
    where v.locked_at < now() - interval '5 seconds' and (
      (v.locked_by = p_job_pool
        and not p_running_tasks ? (select t.identifier from yoke_worker._private_tasks t where t.id = v.task_id))
      or v.locked_by <> all (array(select w.job_pool from yoke_private.workers w))
    )
    for update skip locked
  ));
end $$;
