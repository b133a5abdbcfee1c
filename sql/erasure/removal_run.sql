-- Runs an erasure or a deletion, p_function(p_tenant_id, p_ids, p_forum_wait), so that it takes part in no deadlock.
--
-- It needs rows that posts, subscribers and tools take in orders of their own. So it waits only briefly for any lock,
-- and then undoes its work, which lets all its locks go, and starts again. After a few tries it queues for its forums
-- without limit, as it would otherwise never have all those of a busy tenant. It takes them first, and in order.
--
-- Take no lock inside a block with an exception clause there. Once such a block has ended, PostgreSQL makes those who
-- wait for its rows wait for the whole transaction, and undoing the work no longer frees them.
create or replace function yoke_private.removal_run(p_function regproc, p_tenant_id text, p_ids uuid[]) returns void
language plpgsql as $$
declare
  v_brief constant text := '50ms';
  v_callers_wait constant text := current_setting('lock_timeout');
  v_give_up_at constant timestamptz := yoke_private.stopwatch() + nullif(v_callers_wait::interval, '0');
  -- What the caller has locked cannot be let go, so only PostgreSQL can find a deadlock that those locks are part of.
  v_holds_locks constant boolean := pg_current_xact_id_if_assigned() is not null;
  v_attempt integer := 0;
  v_is_patient boolean;
  v_began timestamptz;
  v_deadlocks integer := 0;
  v_schema text;
begin
  -- An older snapshot would hide the copies that have been made since.
  if current_setting('transaction_isolation') not in ('read committed', 'read uncommitted') then
    raise exception 'erasing and deleting need a READ COMMITTED transaction, and this one is %',
      upper(current_setting('transaction_isolation'))
      using errcode = 'YK400', hint = 'Start it with BEGIN ISOLATION LEVEL READ COMMITTED.';
  end if;
  loop
    v_attempt := v_attempt + 1;
    v_is_patient := v_attempt > 10;
    v_began := yoke_private.stopwatch();
    begin
      perform set_config(
        'lock_timeout', case when v_is_patient and v_holds_locks then v_callers_wait else v_brief end, true
      );
      execute format('select %s($1, $2, $3)', p_function)
      using p_tenant_id, p_ids, case when v_is_patient then v_callers_wait else v_brief end;
      perform set_config('lock_timeout', v_callers_wait, true);
      return;
    exception
      when lock_not_available or deadlock_detected then
        v_deadlocks := v_deadlocks + (sqlstate = '40P01')::integer;
        if yoke_private.stopwatch() >= v_give_up_at or (v_is_patient and v_holds_locks) or v_deadlocks > 5 then
          raise;
        end if;
      when foreign_key_violation then
        -- A key of Yoke's own means a row that has come meanwhile, such as an actor's stint in a new forum.
        get stacked diagnostics v_schema = schema_name;
        if v_schema not in ('yoke', 'yoke_private') or v_attempt > 100 then
          raise;
        end if;
    end;
    -- Those that were kept waiting go first.
    perform pg_sleep(
      random() * least(date_part('epoch', yoke_private.stopwatch() - v_began) * (1 + v_attempt / 10), 2)
    );
  end loop;
end $$;
