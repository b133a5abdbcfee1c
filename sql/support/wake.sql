-- Tells every worker, on commit, that a task has work. Repeats within a transaction collapse.
create or replace function yoke_private.wake(p_task text) returns void
language sql volatile as $$
  select yoke_private.notify('yoke_wake', p_task)
$$;
