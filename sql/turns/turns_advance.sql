-- Moves running turns, whose monologues are locked, to what comes next, and describes those that a worker still holds.
-- With `calls` the worker runs them; without, it calls the model on the monologue up to lastSeq.
create or replace function yoke_private.turns_advance(p_turn_ids uuid[]) returns json
language plpgsql as $$
declare
  v_with_calls uuid[];
  v_ids uuid[];
  v_monologue_ids uuid[];
begin
  -- 1. A turn with open calls starts them, or waits for them.
  select array_agg(t.id) filter (where t.open_calls > 0 or t.ends_after_calls),
    array_agg(t.id) filter (where not t.only_chores), array_agg(t.monologue_id) filter (where not t.only_chores)
  into v_with_calls, v_ids, v_monologue_ids from yoke_private.live_turns t where t.id = any (p_turn_ids);
  if v_with_calls is not null then
    perform yoke_private.calls_advance(id) from unnest(v_with_calls) id;
    select array_agg(t.id), array_agg(t.monologue_id) into v_ids, v_monologue_ids
    from yoke_private.live_turns t where t.id = any (v_ids) and t.open_calls = 0;
  end if;

  -- 2. A turn that is due for a step takes the input that has come meanwhile.
  if v_ids is not null then
    perform yoke_private.turns_take_input(v_ids, v_monologue_ids);
  end if;

  -- 3. Describe them, in the order given. What is large is left for the worker to read when it has room.
  return array_to_json(array(
    select state from unnest(p_turn_ids) with ordinality given (id, position), lateral (
      select t.id as "turnId", t.fence, t.tenant_id as "tenantId", j.branch_id as "branchId", j.actor_id as "actorId",
        t.monologue_id as "monologueId", c.last_seq as "lastSeq", c.erasures as "historyVersion",
        c.last_message_at as "lastMessageAt", (select yoke_private.epoch()) as epoch,
        t.steps, t.steps_before_retry as "stepsBeforeRetry", t.failures, t.crashes, t.charges,
        t.outages, 1000 * extract(epoch from yoke_private.now() - t.delayed_at) as "delayedMs",
        t.chores, t.only_chores as "onlyChores", d.version as "definitionVersion", j.root_id as "rootId",
        (
          select yoke_private.identity(f.id, f.key, yoke_private.if_small(f.metadata))
          from yoke.conversations f where f.id = j.forum_id
        ) as conversation,
        (
          select yoke_private.identity(a.id, a.key, yoke_private.if_small(a.metadata))
          from yoke.actors a where a.id = t.requester_actor_id
        ) as requester,
        case when t.open_calls > 0 then yoke_private.calls_running(t.id) end as calls,
        case when exists (select from yoke_private.bound_hooks) then yoke_private.hooks_of(j.actor_id) end as hooks,
        -- Usually all that is new to the worker, its last step and what followed, which then needs no second trip.
        (
          select json_agg(yoke_private.monologue_entry(m, j.monologue_participant_id) order by m.seq)
          from yoke.messages m
          where t.open_calls = 0 and m.conversation_id = t.monologue_id and m.seq > c.last_seq - 2
            and yoke_private.if_small(m.body) is not null and m.trace -> 'wholeIn' is null
            and coalesce(m.trace -> 'sentText', m.trace -> 'feedback', m.trace -> 'citedText') is null
        ) as latest
      from yoke_private.live_turn_by_id(given.id) t, yoke_private.join_by_id(t.join_id) j,
        yoke_private.conversation_by_id(t.monologue_id) c, yoke_private.definition_version(j.actor_id) d
      where t.status = 'running'
    ) state
    order by given.position
  ));
end $$;
