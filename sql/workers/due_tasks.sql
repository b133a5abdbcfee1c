-- The poll behind the notifications: the tasks that have work now, by name. Each task's folder answers for it, with a
-- function yoke_private.is_due_TASK(p_worker_id uuid) returns boolean. A null worker stands for any.
-- Write those in PL/pgSQL, which keeps its plans: the statement that calls them is planned on every heartbeat.
create or replace function yoke_private.due_tasks(p_worker_id uuid default null) returns text[]
language plpgsql stable as $$
declare
  v_checks text;
  v_due text[];
begin
  -- The prefix is one range of the catalogue's index on names.
  select string_agg(
    format('case when yoke_private.%I($1) then %L end', p.proname, substr(p.proname, length('is_due_') + 1)),
    ', ' order by p.proname
  )
  into v_checks
  from pg_proc p where p.proname like 'is\_due\_%' and p.pronamespace = 'yoke_private'::regnamespace;
  execute format('select array_remove(array[%s], null)', v_checks) into v_due using p_worker_id;
  return v_due;
end $$;
