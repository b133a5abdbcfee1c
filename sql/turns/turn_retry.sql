create or replace function yoke.turn_retry(tenant_id text, turn_id uuid) returns setof yoke.turns rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_join yoke_private.joins := yoke_private.lock_monologue(
    (select t.join_id from yoke_private.ended_turns t where t.id = turn_id and t.tenant_id = tenant_id)
  );
  v_status text := (yoke_private.find_turn(tenant_id, turn_id)).status;
begin
  if v_status not in ('failed', 'cancelled') or v_join.id is null then
    raise exception 'turn % is %: only a failed or cancelled turn can be retried', turn_id, v_status
      using errcode = 'YK409';
  elsif v_join.state <> 'active' then
    raise exception 'the agent of turn % %', turn_id,
      case v_join.state when 'left' then 'has left the forum' else 'is paused' end
      using errcode = 'YK409';
  elsif exists (select from yoke_private.live_turns t where t.monologue_id = v_join.monologue_id) then
    raise exception 'the agent of turn % is busy with another turn in this forum: retry when that has ended', turn_id
      using errcode = 'YK409';
  elsif not yoke_private.turn_has_input(turn_id, v_join.monologue_id) then
    raise exception 'turn % has nothing to answer: it was only a compaction, '
      'or its input has been erased or summarised', turn_id
      using errcode = 'YK409';
  end if;

  with revived as (
    delete from yoke_private.ended_turns t where t.id = turn_id returning t.*
  )
  insert into yoke_private.live_turns (
    id, tenant_id, join_id, monologue_id, fence, steps, steps_before_retry, created_at, started_at, requester_actor_id
  )
  select t.id, t.tenant_id, t.join_id, v_join.monologue_id, t.fence + 1, t.steps, t.steps,
    t.created_at, t.started_at,
    -- Its next step also sees what others have asked since, which may be just as unanswered.
    case when not exists (
      select from yoke.messages m
      where m.conversation_id = v_join.monologue_id and m.gate = 'answer'
        and case when m.trace ? 'ownTurn'
          then (select e.created_at > t.created_at and e.status <> 'done' from yoke_private.ended_turns e
            where e.id = m.turn_id)
          else m.created_at >= t.created_at
        end
        and yoke_private.asker(m.body, m.trace) is distinct from t.requester_actor_id
    ) then t.requester_actor_id end
  from revived t;
  perform yoke_private.wake('processor');
  return next yoke_private.find_turn(tenant_id, turn_id);
end $$;

comment on function yoke.turn_retry is
  'Queues a failed or cancelled turn again. '
  'It carries on after its stored steps, with a fresh step limit, and repeats no tool call by itself.';
call yoke_private.allow('app', 'yoke.turn_retry');
call yoke_private.pin_plans('yoke.turn_retry');
