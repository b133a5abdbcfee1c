-- Moves running turns, whose monologues are locked, to what comes next, and describes those that a worker still holds.
-- With `calls` the worker runs them; without, it calls the model on the monologue up to lastSeq.
create or replace function yoke_private.turns_advance(p_turn_ids uuid[]) returns json
language plpgsql as $$
declare
  v_with_calls uuid[];
  v_ids uuid[];
  v_monologue_ids uuid[];
begin
  v_with_calls := array(select t.id from yoke_private.live_turns t where t.id = any (p_turn_ids) and (t.open_calls > 0 or t.ends_after_calls));
  if v_with_calls <> '{}' then
    perform yoke_private.calls_advance(id) from unnest(v_with_calls) id;
  end if;

  select array_agg(t.id), array_agg(t.monologue_id) into v_ids, v_monologue_ids
  from yoke_private.live_turns t where t.id = any (p_turn_ids) and t.open_calls = 0 and not t.only_compacts;
  if v_ids is not null then
    perform yoke_private.turns_take_input(v_ids, v_monologue_ids);
  end if;

  return (
    select coalesce(json_agg(state), '[]') from (
      select t.id as "turnId", t.fence, t.tenant_id as "tenantId", j.forum_id as "forumId", j.branch_id as "branchId",
        j.actor_id as "actorId", t.monologue_id as "monologueId", c.last_seq as "lastSeq", c.erasures,
        t.steps, t.steps_before_retry as "stepsBeforeRetry", t.failures, t.crashes,
        t.compaction_requested as "compactionRequested", t.only_compacts as "onlyCompacts",
        (select i.version from yoke.actor_instances i where i.actor_id = j.actor_id)
          + (select s.tools_version from yoke_private.settings s) as "definitionVersion",
        coalesce((
          select u.tokens from yoke_private.daily_usage u where u.actor_id = j.actor_id and u.day = (yoke_private.now() at time zone 'UTC')::date
        ), 0) as "tokensToday",
        case when t.open_calls > 0 then yoke_private.calls_running(t.id) end as calls,
        -- Usually all that is new to the worker, its last step and what followed, which then needs no second trip.
        (
          select json_agg(yoke_private.monologue_entry(m, j.monologue_participant_id) order by m.seq) from yoke.messages m
          where t.open_calls = 0 and m.conversation_id = t.monologue_id and m.seq > c.last_seq - 2 and pg_column_size(m.body) < 2000
        ) as latest
      from unnest(p_turn_ids) turn_id,
        lateral (select * from yoke_private.live_turns t where t.id = turn_id limit 1) t,
        lateral (select * from yoke_private.joins j where j.id = t.join_id limit 1) j,
        lateral (select c.last_seq, c.erasures from yoke.conversations c where c.id = t.monologue_id limit 1) c
      where t.status = 'running'
    ) state
  );
end $$;
