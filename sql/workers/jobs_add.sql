-- Queues a wake-up for each task. Its flag lets a worker that already runs the task leave the job to another.
create or replace function yoke_private.jobs_add(p_tasks text[], p_worker_id uuid) returns void
language plpgsql as $$
declare
  v_task_ids regclass := pg_get_serial_sequence('yoke_worker._private_tasks', 'id');
begin
  perform set_config('synchronous_commit', 'off', true);
  -- Every add_jobs call uses up one of these int4 values, even though the tasks exist.
  if pg_sequence_last_value(v_task_ids) > 1e9 then
    perform setval(v_task_ids, max(t.id)) from yoke_worker._private_tasks t;
  end if;
  perform yoke_worker.add_jobs(array(
    select row(task, null, null, null, 25, task || ':' || p_worker_id, null, array[task])::yoke_worker.job_spec
    from unnest(p_tasks) task
  ));
end $$;
