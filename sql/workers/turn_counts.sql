-- Turns by status, at a cost that does not grow with history. Failures have an index of their own. The other ended
-- turns are counted in a sample of 1,000 pages, which is exact until there are more than that.
create or replace function yoke_private.turn_counts() returns table (status text, turns bigint)
language plpgsql stable set jit = off as $$
declare
  v_share float8 := least(
    1, 1000.0 * current_setting('block_size')::integer / greatest(pg_relation_size('yoke_private.ended_turns'), 1)
  );
begin
  return query
    select t.status, count(*) from yoke_private.live_turns t where not t.only_chores group by t.status
    union all
    select 'failed', count(*) from yoke_private.ended_turns t where t.status = 'failed'
    union all
    select t.status, (count(*) / v_share)::bigint
    from yoke_private.ended_turns t tablesample system (100 * v_share) repeatable (0)
    where t.status <> 'failed' group by t.status;
end $$;
