// Takes a step's locks before its work, so that the app waits briefly for them and never loses a deadlock to them.
//
// Whatever queues behind a waiting ALTER TABLE is blocked too, so all the waits of one attempt share a deadline.
// A process looks for a deadlock once, when it has waited for deadlock_timeout, and cancels itself if it finds one.
// The deadline is at most half of that, so those whom the attempt blocks look only after it has stopped waiting.

const deadlockTimeout = "current_setting('deadlock_timeout')::interval";

const setLockTimeout = (interval: string) =>
  `perform set_config('lock_timeout', greatest(1, ceil(1000 * extract(epoch from ${interval})))::text, true);`;

/** For the locks that are not taken beforehand, such as those on rows. */
export const waitBarely = setLockTimeout(`least(interval '25 ms', ${deadlockTimeout} / 20)`);

/** PL/pgSQL that locks tables and views in this order, or raises 55P03 with the one that it missed as the detail. */
export const takeLocks = (relations: string[]) => `
declare
  v_relations regclass[] := array(
    select to_regclass(name) from unnest('{${relations.join(",")}}'::text[]) with ordinality r (name, position)
    where to_regclass(name) is not null order by position
  );
  v_relation regclass;
  v_budget interval := least(interval '500 ms', ${deadlockTimeout} / 2);
  v_deadline timestamptz;
  v_wait interval := v_budget;
begin
  -- This mode holds up no reader or writer, so it can wait for as long as autovacuum takes to give way.
  ${setLockTimeout(`${deadlockTimeout} + interval '1 s'`)}
  for v_relation in select oid from pg_class where oid = any (v_relations) and relkind = 'r' loop
    execute format('lock table only %s in share update exclusive mode', v_relation);
  end loop;

  v_deadline := clock_timestamp() + v_budget;
  if cardinality(v_relations) > 1 and exists (
    select from pg_locks l join pg_stat_activity a using (pid)
    where a.datname = current_database() and l.locktype <> 'advisory'
      and l.waitstart + ${deadlockTimeout} between clock_timestamp() - v_budget / 5 and v_deadline + v_budget / 5
  ) then
    raise lock_not_available using message = 'another process is about to look for a deadlock';
  end if;

  foreach v_relation in array v_relations loop
    loop
      ${setLockTimeout("least(v_wait, v_deadline - clock_timestamp())")}
      begin
        -- LOCK on a view would lock its tables too. Giving it to its own owner locks the view alone.
        execute (
          select case relkind when 'v' then format('alter view %s owner to %s', v_relation, relowner::regrole)
            else format('lock table only %s', v_relation) end
          from pg_class where oid = v_relation
        );
        exit;
      exception when lock_not_available then
        if clock_timestamp() >= v_deadline or exists (
          select from pg_locks where relation = v_relation and pg_backend_pid() = any (pg_blocking_pids(pid))
        ) then
          raise lock_not_available using message = 'a table is in use',
            detail = (pg_identify_object('pg_class'::regclass, v_relation, 0)).identity;
        end if;
        v_wait := 2 * v_wait;
      end;
    end loop;
    -- From here on, a holder may itself be waiting for a lock taken above. Short waits find that out early.
    v_wait := interval '10 ms';
  end loop;
end;
${waitBarely}`;
