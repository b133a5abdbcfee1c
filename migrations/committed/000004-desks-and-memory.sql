--! Previous: sha1:0e822d3c20c3d24008fb246dd993639a085fe37d
--! Hash: sha1:deff3ef6327f98ff6b9df179b0e7c1ef0acc9c50
--! Message: Desks and memory

-- yoke-step: index
create index if not exists outbox_history on yoke_private.outbox (join_id) where gate = 'history';

-- yoke-step: change Replace functions and views

drop function if exists yoke_private.outbox_drain(text, integer, jsonb, boolean, uuid, text, text);
drop function if exists yoke_private.outbox_tenants(text, text, integer);

--! Included conversations/conversation_update_actor.sql
create or replace function yoke.conversation_update_actor(tenant_id text, actor_id uuid, metadata jsonb)
returns setof yoke.actors rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_actor yoke.actors;
begin
  metadata := yoke_private.check_object('metadata', coalesce(metadata, 'null'));
  update yoke.actors a set metadata = metadata
  where a.id = actor_id and a.tenant_id = tenant_id returning a.* into v_actor;
  if not found then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  if v_actor.is_agent then
    raise exception 'actor % is an agent, which keeps the name given to agent_create', actor_id using errcode = 'YK400';
  end if;
  return next v_actor;
end $$;

comment on function yoke.conversation_update_actor is
  'Replaces the metadata of an actor that is not an agent. Models see a new name on later messages only.';
call yoke_private.allow('app', 'yoke.conversation_update_actor');
call yoke_private.pin_plans('yoke.conversation_update_actor');
--! EndIncluded conversations/conversation_update_actor.sql
--! Included blobs/blob_get.sql
create or replace function yoke.blob_get(tenant_id text, blob_id uuid) returns setof yoke.blobs rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_actor_id uuid := yoke_private.member_actor(tenant_id);
begin
  return query select * from yoke.blobs b
    where b.id = blob_id and b.tenant_id = tenant_id
      and (v_actor_id is null or yoke_private.can_see_blob(tenant_id, blob_id, v_actor_id));
  if not found then
    raise exception 'blob % was not found', blob_id using errcode = 'YK404';
  end if;
end $$;

comment on function yoke.blob_get is
  'Looks a blob up. A member finds only its own uploads, and those used in a conversation that it is in.';
call yoke_private.allow('member', 'yoke.blob_get');
call yoke_private.pin_plans('yoke.blob_get');
--! EndIncluded blobs/blob_get.sql
--! Included agents/stint_set_state.sql
-- An agent that is paused or has left falls silent at once, on every timeline.
create or replace function yoke_private.stint_set_state(p_stint yoke.participants, p_state text) returns void
language plpgsql as $$
declare
  v_join yoke_private.joins;
begin
  perform yoke_private.lock_forum(p_stint.tenant_id, p_stint.conversation_id);
  for v_join in
    update yoke_private.joins j set state = p_state
    where j.forum_id = p_stint.conversation_id and j.forum_participant_id = p_stint.id
      and j.state not in (p_state, 'left')
    returning j.*
  loop
    delete from yoke_private.schedules s where s.join_id = v_join.id and p_state = 'left';
    update yoke_private.schedules s set paused = (p_state = 'paused') where s.join_id = v_join.id;
    continue when p_state = 'active';
    update yoke_private.awaiting_input i set gate = p_state where i.monologue_id = v_join.monologue_id;
    update yoke_private.outbox o set gate = p_state
    where o.stage collate "C" = 'ingestion' and o.tenant_id || '' = v_join.tenant_id -- as in outbox_of
      and o.join_id = v_join.id and o.gate is null;
    perform yoke_private.outbox_withhold(v_join.id, null, p_state);
    perform yoke_private.turn_stop(t, 'cancelled', null, null)
    from yoke_private.live_turns t where t.monologue_id = v_join.monologue_id;
  end loop;
end $$;
--! EndIncluded agents/stint_set_state.sql
--! Included agents/agent_pause.sql
create or replace function yoke.agent_pause(tenant_id text, conversation_id uuid, actor_id uuid) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.stint_set_state(yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id), 'paused')
$$;

comment on function yoke.agent_pause is
  'Hands a forum to people: the agent''s turn is cancelled, and it reads along in silence until agent_resume.';
call yoke_private.allow('app', 'yoke.agent_pause');
call yoke_private.pin_plans('yoke.agent_pause');
--! EndIncluded agents/agent_pause.sql
--! Included agents/agent_resume.sql
create or replace function yoke.agent_resume(tenant_id text, conversation_id uuid, actor_id uuid) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.stint_set_state(yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id), 'active')
$$;

comment on function yoke.agent_resume is 'Lets a paused agent answer again. What was posted meanwhile stays context.';
call yoke_private.allow('app', 'yoke.agent_resume');
call yoke_private.pin_plans('yoke.agent_resume');
--! EndIncluded agents/agent_resume.sql
--! Included turns/awaits_witnesses.sql
-- A charge for this worker's death is in doubt until the new turns that were there have got through.
create or replace function yoke_private.awaits_witnesses(p_charged_for uuid) returns boolean
language sql stable
return p_charged_for is not null and exists (
  select from yoke_private.live_turns w
  where w.crashes > 0 and w.witnessed = p_charged_for and w.status <> 'waiting' and w.run_at <= yoke_private.now()
);
--! EndIncluded turns/awaits_witnesses.sql
--! Included turns/suspects_pick.sql
-- The turns that have met several deaths and may now start on this worker, with their monologues locked. They go in
-- order: the tenant with fewest first, and then those that allow most company. A turn that has met one death is claimed
-- like any other, and comes first in its tenant.
-- apart_tenant is the tenant, if any, whose turn the worker then runs apart.
create or replace function yoke_private.suspects_pick(
  p_worker_id uuid, p_profile text, p_max integer, p_only_tenant text, out picked uuid[], out apart_tenant text
)
language plpgsql as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_running integer;
  v_company integer;
  v_spread text[];
  v_taking_over text[] := '{}';
  v_turn record;
begin
  picked := '{}';
  select count(*), min(t.company) filter (where t.crashes > 1), min(t.tenant_id) filter (where t.crashes > 1)
  into v_running, v_company, apart_tenant
  from yoke_private.live_turns t where t.crashes > 0 and t.worker_id = p_worker_id;

  -- These turns keep other suspects off their worker for a whole step, so a tenant's get at most half of the workers.
  v_spread := array(
    select t.tenant_id from yoke_private.live_turns t
    where t.crashes > 1 and t.worker_id in (select w.id from yoke_private.workers w where w.id <> p_worker_id)
    group by t.tenant_id having count(distinct t.worker_id) >= (select count(*) / 2 from yoke_private.workers)
  );

  for v_turn in
    select t.id, t.tenant_id, t.monologue_id, t.crashes, t.company, wait.is_patient
    from yoke_private.live_turns t,
      -- One that has died apart waits for a try that can prove its guilt, but other tenants' turns may never let it.
      lateral (select t.company = 0 and t.run_at > v_now - t.crashes * interval '5 seconds' as is_patient) wait
    where t.crashes > 0 and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
      and t.tenant_id = coalesce(p_only_tenant, t.tenant_id) and yoke_private.is_open_to(t.id, t.fence, p_profile)
      and (t.crashes = 1 or t.tenant_id <> all (v_spread))
      and not (wait.is_patient and yoke_private.awaits_witnesses(t.charged_for))
    order by t.crashes > 1, count(*) over (partition by t.tenant_id), t.company desc, t.charges, t.run_at
  loop
    exit when cardinality(picked) = p_max or v_company <= 1;
    continue when v_turn.tenant_id = any (v_taking_over);
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    if v_turn.crashes = 1 then
      v_taking_over := v_taking_over || v_turn.tenant_id;
      continue;
    end if;
    -- The others do not wait for other tenants' takeovers, of which there may be no end.
    exit when cardinality(picked) + case when v_turn.is_patient then v_running + cardinality(v_taking_over) else (
      select count(*) from yoke_private.live_turns t
      where t.crashes > 0 and t.worker_id = p_worker_id and (t.crashes > 1 or t.tenant_id = v_turn.tenant_id)
    ) end >= greatest(least(v_company, v_turn.company), 1);
    picked := picked || v_turn.id;
    v_company := least(v_company, v_turn.company);
    apart_tenant := v_turn.tenant_id;
  end loop;
  apart_tenant := case when v_company <= 1 then apart_tenant end;
end $$;
--! EndIncluded turns/suspects_pick.sql
--! Included turns/turn_cancel.sql
create or replace function yoke.turn_cancel(tenant_id text, turn_id uuid) returns setof yoke.turns rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_turn yoke_private.live_turns;
begin
  perform yoke_private.lock_forum(tenant_id, (yoke_private.find_turn(tenant_id, turn_id)).conversation_id);
  select * into v_turn from yoke_private.live_turns t where t.id = turn_id;
  if found then
    perform yoke_private.outbox_withhold(v_turn.join_id, turn_id, 'cancelled');
    perform yoke_private.turn_stop(v_turn, 'cancelled', null, null);
  end if;
  return next yoke_private.find_turn(tenant_id, turn_id);
end $$;

comment on function yoke.turn_cancel is
  'Stops a turn: its model call and tools are aborted, and nothing more of it is forwarded. '
  'A turn that has ended is returned as it is.';
call yoke_private.allow('app', 'yoke.turn_cancel');
call yoke_private.pin_plans('yoke.turn_cancel');
--! EndIncluded turns/turn_cancel.sql
--! Included turns/turn_metadata.sql
-- What turns_advance leaves out when it is large.
create or replace function yoke_private.turn_metadata(
  p_conversation_id uuid, p_requester_id uuid, out conversation jsonb, out requester jsonb
)
language sql stable as $$
  select (select c.metadata from yoke.conversations c where c.id = p_conversation_id),
    (select a.metadata from yoke.actors a where a.id = p_requester_id)
$$;

call yoke_private.pin_plans('yoke_private.turn_metadata');
--! EndIncluded turns/turn_metadata.sql
--! Included turns/turn_retry.sql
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
      where m.conversation_id = v_join.monologue_id and m.gate = 'answer' and m.created_at >= t.created_at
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
--! EndIncluded turns/turn_retry.sql
--! Included turns/turn_suspect.sql
-- Queues a turn again, because its worker has died with p_suspects suspects running. Its monologue is locked.
create or replace function yoke_private.turn_suspect(p_turn yoke_private.live_turns, p_suspects integer) returns void
language plpgsql as $$
declare
  v_ran_apart boolean := p_turn.crashes > 1 and p_turn.company <= 1;
  v_is_in_doubt boolean := v_ran_apart and yoke_private.awaits_witnesses(p_turn.charged_for);
  -- Other tenants' turns that had met one death may have been beside it.
  v_is_charged boolean := v_ran_apart and p_suspects = 1 and not v_is_in_doubt;
begin
  -- It was there when another turn was charged, and has met a death again, so it may have caused that one too.
  update yoke_private.live_turns t set charges = t.charges - 1, charged_for = null
  where p_turn.crashes > 0 and t.id = any (array(
    select s.id from yoke_private.live_turns s
    where s.crashes > 0 and s.charged_for = p_turn.witnessed for no key update skip locked
  ));

  update yoke_private.live_turns t set
    -- Quartering the group finds one culprit among hundreds in a few deaths, and a few rounds of steps after each.
    company = case when v_ran_apart then 0 else greatest(p_suspects / 4, 1) end,
    charges = case when v_ran_apart then t.charges + v_is_charged::integer else 0 end,
    charged_for = case when v_is_charged then t.worker_id when v_is_in_doubt then t.charged_for end,
    run_at = case when v_ran_apart then yoke_private.clock() else t.run_at end,
    witnessed = case when t.crashes = 0 then t.worker_id end
  where t.id = p_turn.id;
  perform yoke_private.turn_release(p_turn.id, 'queued', p_error => 'its worker stopped answering', p_crashed => true);
end $$;
--! EndIncluded turns/turn_suspect.sql
--! Included tools/calls_running.sql
-- The calls that a turn's worker is to run. They all come from one step, which is read once for all their inputs.
-- A SQL tool reads its own. Unless p_whole, large inputs are left out, and their calls say that they are `unread`.
create or replace function yoke_private.calls_running(p_turn_id uuid, p_whole boolean default false) returns json
language plpgsql stable as $$
declare
  v_calls yoke_private.tool_calls[] := array(
    select c from yoke_private.tool_calls c
    where c.turn_id = p_turn_id and c.status = 'running' and c.kind in ('worker', 'sql')
  );
  v_parts jsonb;
  v_is_large boolean;
begin
  if exists (select from unnest(v_calls) c where c.kind = 'worker') then
    -- Backwards, so that the first of two parts with one id wins, as in yoke.tool_calls.
    select jsonb_object_agg(p.part ->> 'toolCallId', p.part order by p.position desc) into v_parts
    from yoke.messages m, jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
    where m.id = v_calls[1].message_id and p.part ->> 'type' = 'tool_call';
  end if;
  -- A number's text may be far longer than its stored form. The stored size comes first, since it is free to ask.
  v_is_large := not p_whole and (pg_column_size(v_parts) > 32000 or octet_length(v_parts::text) > 32000);
  if v_is_large then
    v_parts := null;
  end if;
  return (
    select json_agg(json_build_object(
      'id', c.id, 'name', c.name, 'kind', c.kind, 'toolCallId', c.tool_call_id, 'input', p.part -> 'input',
      'checked', case when c.decision = 'approved' or p.part ? 'checkedInput' then
        json_build_object('input', coalesce(p.part -> 'checkedInput', p.part -> 'input'))
      end,
      'unread', coalesce(v_is_large and c.kind = 'worker', false)
    ) order by c.id)
    from unnest(v_calls) c, lateral (select v_parts -> c.tool_call_id) p (part)
  );
end $$;

call yoke_private.pin_plans('yoke_private.calls_running');
--! EndIncluded tools/calls_running.sql
--! Included tools/running_call.sql
create or replace function yoke_private.running_call(p_call_id uuid) returns yoke.tool_calls
language plpgsql stable as $$
begin
  return (select c from yoke.tool_calls c where c.id = p_call_id and c.status = 'running');
end $$;

call yoke_private.pin_plans('yoke_private.running_call');
--! EndIncluded tools/running_call.sql
--! Included tools/sql_tool_run.sql
-- Runs a SQL tool and stores its result in one transaction. Any error, or a lost fence, rolls back both.
-- It changes none of PostgreSQL's settings, so the tool plans and resolves names as it would anywhere else.
create or replace function yoke_private.sql_tool_run(p_call_id uuid, p_fence integer) returns void
language plpgsql as $$
declare
  v_call yoke.tool_calls := yoke_private.running_call(p_call_id);
  v_output jsonb;
  -- For tool_attach. What an earlier tool left in the session must not count.
  v_settings text := set_config('yoke.running_call', p_call_id::text, true) || set_config('yoke.attachments', '', true);
begin
  if v_call.id is null then
    return;
  end if;
  execute format('select to_jsonb(%s($1, $2))', yoke_private.check_handler((
    select to_regprocedure(t.handler || '(jsonb, jsonb)')
    from yoke_private.tools_for(v_call.tenant_id) t where t.name = v_call.name
  ))) into v_output using v_call.input, yoke_private.call_context(v_call);
  set constraints all immediate;
  perform yoke_private.sql_tool_finish(v_call, p_fence, v_output);
end $$;
--! EndIncluded tools/sql_tool_run.sql
--! Included tools/tool_approve.sql
create or replace function yoke.tool_approve(
  tenant_id text, call_id uuid, decided_by text default null, reason text default null
) returns setof yoke.approvals rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke_private.call_decide(
    tenant_id, call_id, 'approved', yoke_private.decider(tenant_id, call_id, decided_by), reason
  )
$$;

comment on function yoke.tool_approve is
  'Lets a call in yoke.approvals run, with exactly the input shown there, and records who decided and why. '
  'The app must give decided_by. A member decides only a call that asks it, and is recorded by its actor''s id.';
call yoke_private.allow('member', 'yoke.tool_approve');
call yoke_private.pin_plans('yoke.tool_approve');
--! EndIncluded tools/tool_approve.sql
--! Included tools/tool_deny.sql
create or replace function yoke.tool_deny(
  tenant_id text, call_id uuid, decided_by text default null, reason text default null
) returns setof yoke.approvals rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke_private.call_decide(
    tenant_id, call_id, 'denied', yoke_private.decider(tenant_id, call_id, decided_by), reason
  )
$$;

comment on function yoke.tool_deny is
  'Refuses a call in yoke.approvals, and records who decided. The model is given the reason. '
  'The app must give decided_by. A member decides only a call that asks it, and is recorded by its actor''s id.';
call yoke_private.allow('member', 'yoke.tool_deny');
call yoke_private.pin_plans('yoke.tool_deny');
--! EndIncluded tools/tool_deny.sql
--! Included relay/outbox_drain.sql
-- One batch of ingestion or egress, which costs about as much as p_max_rows short messages. It is shared evenly among
-- the tenants from just after p_after_tenant to `last_tenant`. p_definitions holds the settings in the worker's own
-- file, by agent name. With p_await, the batch is for that destination alone.
-- `left_over` names a destination that still has rows: because the batch was full, because another transaction holds
-- it, or because its next row `is_large` and needs a batch of its own.
-- With p_except, the batch leaves those tenants out, and `behind` names any in it that have a long backlog.
create or replace function yoke_private.outbox_drain(
  p_stage text, p_max_rows integer, p_definitions jsonb, p_singly boolean, p_await uuid,
  p_after_tenant text default '', p_only_tenant text default null, p_except text[] default null,
  out copied integer, out left_over uuid, out is_large boolean, out last_tenant text, out behind text[]
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_tenants text[];
  v_next text[];
  v_ids bigint[];
  v_large uuid[];
begin
  -- 1. Choose the tenants, and then their rows.
  if p_await is not null then
    perform yoke_private.await_conversation(p_await);
    v_tenants := array(select c.tenant_id from yoke_private.conversation_by_id(p_await) c);
  elsif p_only_tenant is not null then
    v_tenants := array[p_only_tenant];
  else
    v_tenants := yoke_private.outbox_tenants(p_stage, p_after_tenant, p_max_rows, p_except);
  end if;
  select 0, false, coalesce(v_tenants[cardinality(v_tenants)], p_after_tenant) into copied, is_large, last_tenant;
  if v_tenants = '{}' then
    return;
  end if;
  select * into v_ids, v_large
  from yoke_private.outbox_share(p_stage, v_tenants, p_max_rows / cardinality(v_tenants), p_await);

  -- 2. Copy them.
  if v_ids is not null and p_singly then
    perform yoke_private.outbox_copy_singly(p_stage, v_ids, p_definitions);
  elsif v_ids is not null then
    perform yoke_private.outbox_copy(p_stage, v_ids, p_definitions);
  end if;
  copied := coalesce(cardinality(v_ids), 0);

  -- 3. Name what is left. Chance gives every tenant its turn, and a contended destination its turn among large rows.
  if v_large is not null and random() < 0.9 then
    select l.id, true into left_over, is_large from unnest(v_large) l (id) order by random() limit 1;
  else
    v_next := case
      when p_only_tenant is null then yoke_private.outbox_tenants(p_stage, last_tenant, 20, p_except) else v_tenants
    end;
    select o.destination_id into left_over from unnest(v_next) tenant (id), lateral (
      select * from yoke_private.outbox_ready(p_stage) o where o.tenant_id = tenant.id
      order by o.id limit 20 / cardinality(v_next) + 1
    ) o order by random() limit 1;
  end if;
  if p_except is not null and copied > 0 and left_over is not null then
    behind := yoke_private.outbox_behind(p_stage, v_tenants);
  end if;
end $$;

call yoke_private.pin_plans('yoke_private.outbox_drain');
--! EndIncluded relay/outbox_drain.sql
--! Included relay/outbox_behind.sql
-- Those of the tenants that have a backlog of many batches. A large row goes by itself, so it counts for little.
create or replace function yoke_private.outbox_behind(p_stage text, p_tenants text[]) returns text[]
language plpgsql stable as $$
begin
  return array(
    select tenant.id from unnest(p_tenants) tenant (id) where 1000 <= (
      select sum(least(o.cost, 100)) from (
        select r.cost from yoke_private.outbox_ready(p_stage) r where r.tenant_id = tenant.id order by r.id limit 1000
      ) o
    )
  );
end $$;
--! EndIncluded relay/outbox_behind.sql
--! Included relay/outbox_tenants.sql
-- The tenants with rows that are ready, going round from just after p_after, less p_except.
create or replace function yoke_private.outbox_tenants(p_stage text, p_after text, p_max integer, p_except text[])
returns text[]
language plpgsql stable as $$
declare
  v_tenants text[] := '{}';
  v_first text;
  v_next text := p_after;
  v_wrapped boolean := p_after = '';
begin
  while cardinality(v_tenants) < p_max loop
    select o.tenant_id into v_next from yoke_private.outbox_ready(p_stage) o
    where o.tenant_id > v_next order by o.tenant_id, o.id limit 1;
    if found then
      exit when v_next = v_first;
      v_first := coalesce(v_first, v_next);
      continue when v_next = any (p_except);
      v_tenants := v_tenants || v_next;
    else
      exit when v_wrapped;
      v_wrapped := true;
      v_next := '';
    end if;
  end loop;
  return v_tenants;
end $$;
--! EndIncluded relay/outbox_tenants.sql
--! Included relay/outbox_withhold.sql
-- Drops the text that a join, or one turn of it, has yet to forward, and records why, also on the copies that a
-- compaction has made. The forum is locked.
create or replace function yoke_private.outbox_withhold(p_join_id uuid, p_turn_id uuid, p_reason text) returns void
language plpgsql as $$
declare
  v_tenant_id text := (select j.tenant_id from yoke_private.joins j where j.id = p_join_id);
  v_message_ids uuid[];
begin
  with dropped as (
    delete from yoke_private.outbox o
    where o.stage collate "C" = 'egress' and o.tenant_id || '' = v_tenant_id -- as in outbox_of
      and o.join_id = p_join_id and o.message_id is not null
      and (p_turn_id is null or o.turn_id = p_turn_id)
    returning o.message_id
  )
  select array_agg(copy) into v_message_ids from dropped d, unnest(yoke_private.message_copies(d.message_id)) copy;
  perform yoke_private.messages_mark(v_message_ids, jsonb_build_object('withheld', p_reason));
end $$;
--! EndIncluded relay/outbox_withhold.sql
--! Included relay/set_aside_discard.sql
create or replace function yoke.set_aside_discard(tenant_id text, id bigint) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_row yoke_private.outbox := yoke_private.lock_set_aside(tenant_id, id);
begin
  delete from yoke_private.outbox o where o.stage = v_row.stage and o.id = v_row.id;
  perform yoke_private.emit(
    j.tenant_id, j.forum_id, 'conversation.copy.discarded',
    jsonb_build_object('stage', v_row.stage, 'messageId', v_row.message_id, 'actorId', j.actor_id)
  ) from yoke_private.joins j where j.id = v_row.join_id;
  perform yoke_private.delegation_settle(d.call_id)
  from yoke_private.delegations d where d.child_turn_id = v_row.turn_id and v_row.message_id is null;
  perform yoke_private.wake(v_row.stage);
end $$;

comment on function yoke.set_aside_discard is
  'Gives up a row of yoke.set_aside, so that the rows behind it move on. '
  'The message stays where it is, and the stream records the loss.';
call yoke_private.allow('app', 'yoke.set_aside_discard');
call yoke_private.pin_plans('yoke.set_aside_discard');
--! EndIncluded relay/set_aside_discard.sql
--! Included relay/set_aside_retry.sql
create or replace function yoke.set_aside_retry(tenant_id text, id bigint) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_row yoke_private.outbox := yoke_private.lock_set_aside(tenant_id, id);
begin
  update yoke_private.outbox o set retry_at = yoke_private.now() where o.stage = v_row.stage and o.id = v_row.id;
  perform yoke_private.wake(v_row.stage);
end $$;

comment on function yoke.set_aside_retry is 'Tries a row of yoke.set_aside again now, instead of at its retry_at.';
call yoke_private.allow('app', 'yoke.set_aside_retry');
call yoke_private.pin_plans('yoke.set_aside_retry');
--! EndIncluded relay/set_aside_retry.sql
--! Included explain/explain_outbox.sql
-- Why a copy that is still to be made has not been made. No row if none is queued.
create or replace function yoke_private.explain_outbox(p_stage text, p_join_id uuid, p_message_id uuid)
returns setof yoke_private.finding
language sql stable as $$
  select o.created_at, case when blocker.id is null then 'queued' else 'set_aside' end,
    case
      when blocker.id = o.id then format('Its %s failed, and is row %s of yoke.set_aside: %s', p_stage, o.id, o.error)
      when blocker.id is not null then format('Its %s waits behind row %s of yoke.set_aside.', p_stage, blocker.id)
      else format('It is waiting for %s.', p_stage)
        || case when exists (select from yoke_private.workers) then '' else ' No worker is running.' end
    end,
    o.turn_id, p_message_id
  from yoke_private.outbox_of(p_stage, (select j.tenant_id from yoke_private.joins j where j.id = p_join_id)) o
  left join lateral (
    select h.id from yoke_private.outbox h
    where h.retry_at is not null and h.stage || '' = p_stage and h.join_id = p_join_id order by h.id + 0 limit 1
  ) blocker on true
  where o.join_id = p_join_id and o.message_id = p_message_id
$$;
--! EndIncluded explain/explain_outbox.sql
--! Included bridges/bridge_lookup.sql
create or replace function yoke.bridge_lookup(
  tenant_id text, bridge text, thread text, id text default null, out conversation_id uuid, out message_id uuid
)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  conversation_id := (
    select t.conversation_id from yoke_private.bridge_threads t
    where t.external_id = thread and t.bridge = bridge and t.tenant_id = tenant_id
  );
  message_id := (
    select m.message_id from yoke_private.bridge_messages m
    where m.external_id = id and m.bridge = bridge and m.tenant_id = tenant_id
  );
end $$;

comment on function yoke.bridge_lookup is
  'The forum and the message that a chat platform''s thread and message ids stand for; null for one that is unknown.';
call yoke_private.allow('app', 'yoke.bridge_lookup');
call yoke_private.pin_plans('yoke.bridge_lookup');
--! EndIncluded bridges/bridge_lookup.sql
--! Included bridges/bridge_receive.sql
create or replace function yoke.bridge_receive(tenant_id text, bridge text, event jsonb) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_kind text := yoke_private.check_object('event', event) ->> 'kind';
  v_scope text := jsonb_build_array(
    yoke_private.check_name('tenant_id', tenant_id), yoke_private.check_name('bridge', bridge)
  );
  v_fields text[] := case v_kind
    when 'message' then '{id,thread,user}' when 'reaction' then '{id,user,name}'
    when 'edit' then '{id}' when 'deletion' then '{id}'
  end;
  v_waiting jsonb;
begin
  -- Checked in full now: an event that is held must not fail the one that releases it.
  if v_fields is null then
    raise exception 'event.kind must be message, edit, deletion or reaction' using errcode = 'YK400';
  end if;
  perform yoke_private.name_field('event', event, field) from unnest(v_fields) field;
  perform yoke_private.check_type('event.at', event -> 'at', 'number');
  if v_kind in ('message', 'edit') then
    perform yoke_private.normalise_body(jsonb_build_object('parts', event -> 'parts'));
  end if;

  -- There may be no row to lock yet, and an event must not be held just as the one that it waits for goes by.
  if v_kind = 'message' then
    perform pg_advisory_xact_lock(hashtextextended(v_scope || (event ->> 'thread'), 1));
  end if;
  perform pg_advisory_xact_lock(hashtextextended(v_scope || (event ->> 'id'), 2));

  if v_kind <> 'message' then
    perform yoke_private.bridge_take_change(tenant_id, bridge, event);
    return;
  end if;
  foreach v_waiting in array yoke_private.bridge_take_message(tenant_id, bridge, event) loop
    perform yoke.bridge_receive(tenant_id, bridge, v_waiting);
  end loop;
end $$;

comment on function yoke.bridge_receive is
  'Takes a chat platform''s message, edit, deletion or reaction into the forum of its thread. '
  'Events may repeat, and may come out of order.';
call yoke_private.allow('app', 'yoke.bridge_receive');
call yoke_private.pin_plans('yoke.bridge_receive');
--! EndIncluded bridges/bridge_receive.sql
--! Included compaction/agent_compact.sql
create or replace function yoke.agent_compact(
  tenant_id text, conversation_id uuid, actor_id uuid, branch_id uuid default null
) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_stint yoke.participants := yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id);
begin
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  perform yoke_private.chore_request((yoke_private.lock_monologue(j.id)).monologue_id, 'compaction')
  from yoke_private.joins j
  where j.forum_id = conversation_id and j.forum_participant_id = v_stint.id
    and j.branch_id is not distinct from branch_id;
end $$;

comment on function yoke.agent_compact is
  'Asks a worker to replace the agent''s monologue with a summary and the recent turns. '
  'agent.monologue.compacted follows, unless there is nothing to summarise.';
call yoke_private.allow('app', 'yoke.agent_compact');
call yoke_private.pin_plans('yoke.agent_compact');
--! EndIncluded compaction/agent_compact.sql
--! Included compaction/monologues_behind_summary.sql
-- The earlier monologues from which an erased summary can be written again, oldest first:
-- those since the last one whose own summary is intact.
create or replace function yoke_private.monologues_behind_summary(p_monologue_id uuid) returns setof uuid
language sql stable as $$
  with earlier as (
    select c.id, c.generation, exists (
      select from yoke.messages m
      where m.conversation_id = c.id and m.seq = 1 and m.trace ->> 'note' = 'summary' and m.erased_at is not null
    ) as summary_erased
    from yoke.conversations c
    where c.join_id = (select own.join_id from yoke.conversations own where own.id = p_monologue_id)
      and c.id <> p_monologue_id
  )
  select e.id from earlier e
  where e.generation >= (select max(intact.generation) from earlier intact where not intact.summary_erased)
  order by e.generation
$$;

call yoke_private.pin_plans('yoke_private.monologues_behind_summary');
--! EndIncluded compaction/monologues_behind_summary.sql
--! Included delegations/delegation_end.sql
-- Ends a delegation if either side is over: the call, or the child's turn with all its text forwarded. The sub-agent
-- leaves, which cancels whatever it still has under way, and an open call gets its result.
create or replace function yoke_private.delegation_end(p_delegation yoke_private.delegations) returns void
language plpgsql as $$
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(p_delegation.tenant_id, p_delegation.call_id);
  v_stint yoke.participants;
begin
  perform yoke_private.lock_forum(p_delegation.tenant_id, p_delegation.child_id);
  -- The app may have retried the turn since it ended.
  if v_call.status <> 'done' and (
    exists (select from yoke_private.live_turn_by_id(p_delegation.child_turn_id)) or exists (
      select from yoke_private.outbox_of('egress', p_delegation.tenant_id) o
      where o.turn_id = p_delegation.child_turn_id and o.message_id is not null
    )
  ) then
    return;
  end if;

  update yoke_private.delegations d set is_open = false where d.call_id = v_call.id and d.is_open;
  if not found then
    return;
  end if;
  update yoke.participants p set left_at = coalesce(p.left_at, yoke_private.clock())
  where p.id = (select j.forum_participant_id from yoke_private.join_by_id(p_delegation.child_join_id) j)
  returning p.* into v_stint;
  perform yoke_private.stint_set_state(v_stint, 'left');
  if v_call.status <> 'done' then
    perform yoke_private.calls_finish(
      jsonb_build_array(yoke_private.delegation_result(p_delegation) || jsonb_build_object('callId', v_call.id))
    );
  end if;
end $$;
--! EndIncluded delegations/delegation_end.sql
--! Included deliveries/delivery_retry.sql
create or replace function yoke.delivery_retry(tenant_id text, delivery_id uuid) returns setof yoke.deliveries rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_status text;
begin
  select d.status into v_status from yoke_private.deliveries d
  where d.id = delivery_id and d.tenant_id = tenant_id for update;
  if not found then
    raise exception 'delivery % was not found', delivery_id using errcode = 'YK404';
  elsif v_status = 'failed' then
    update yoke_private.deliveries d
    set status = 'pending', position = default, run_at = yoke_private.now(), queued_at = yoke_private.now(),
      failures = 0, finished_at = null
    where d.id = delivery_id;
  elsif v_status = 'pending' then
    update yoke_private.deliveries d set run_at = yoke_private.now() where d.id = delivery_id;
  else
    raise exception 'delivery % is %: only a failed or pending one can be retried', delivery_id, v_status
      using errcode = 'YK409';
  end if;
  perform yoke_private.wake('delivery');
  return query select * from yoke.deliveries d where d.id = delivery_id;
end $$;

comment on function yoke.delivery_retry is
  'Queues a failed delivery again, behind its conversation''s others and from the piece where it stopped. '
  'A pending one is tried now instead of at its retry_at.';
call yoke_private.allow('app', 'yoke.delivery_retry');
call yoke_private.pin_plans('yoke.delivery_retry');
--! EndIncluded deliveries/delivery_retry.sql
--! Included refusals/monologue_suspects.sql
-- The messages that a refused prompt could do without: all but this turn's own, and the input that a later one is to
-- answer. `unseen` are those of them that no stored step has seen, and so the likeliest to be at fault.
create or replace function yoke_private.monologue_suspects(
  p_monologue_id uuid, p_turn_id uuid, p_last_seq integer, out unseen integer[], out history integer[]
)
language sql stable as $$
  select
    array_agg(m.seq order by m.seq) filter (
      where (m.seq > coalesce(step.saw_seq, 0) or (m.trace ->> 'heldBy')::uuid = step.turn_id)
        and m.trace -> 'sawSeq' is null and m.trace ->> 'note' is distinct from 'summary'
    ),
    array_agg(m.seq order by m.seq)
  from yoke.messages m left join (
    select (s.trace ->> 'sawSeq')::integer as saw_seq, s.turn_id from yoke.messages s
    where s.conversation_id = p_monologue_id and s.trace ? 'sawSeq' order by s.seq desc limit 1
  ) step on true
  where m.conversation_id = p_monologue_id and m.seq <= p_last_seq and m.erased_at is null
    and coalesce(m.turn_id <> p_turn_id, m.gate is distinct from 'answer')
    and m.trace -> 'refused' is null and m.trace ->> 'note' is distinct from 'failure'
$$;

call yoke_private.pin_plans('yoke_private.monologue_suspects');
--! EndIncluded refusals/monologue_suspects.sql
--! Included schedules/due_schedules.sql
-- The timers that can fire now. A turn takes all the input that awaits it, so a timer waits until the
-- firing before it has its turn. It also waits for a new monologue to be given the forum's history.
-- `limit 1` and `offset 0` make the due timers drive the query, with one lookup of each kind for each.
create or replace view yoke_private.due_schedules as
select s.id, j.monologue_id, s.next_run_at
from yoke_private.schedules s,
  lateral (select j.monologue_id from yoke_private.joins j where j.id = s.join_id limit 1) j
where s.next_run_at <= yoke_private.now() and not s.paused and s.error is null
  and not exists (
    select from yoke_private.awaiting_input i
    where i.monologue_id = j.monologue_id and i.trace ->> 'note' = 'timer' offset 0
  )
  and not exists (select from yoke_private.outbox o where o.gate = 'history' and o.join_id = s.join_id offset 0);
--! EndIncluded schedules/due_schedules.sql
--! Included schedules/agent_list_schedules.sql
create or replace function yoke.agent_list_schedules(
  tenant_id text, conversation_id uuid, after_id uuid default null, max_rows integer default 100
) returns setof yoke.schedules
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.find_conversation(tenant_id, conversation_id);
  return query select * from yoke.schedules s
    where s.conversation_id = conversation_id and (after_id is null or s.id > after_id)
    order by s.id limit yoke_private.check_page(coalesce(max_rows, 100));
end $$;

comment on function yoke.agent_list_schedules is 'A page of a forum''s timers, oldest first.';
call yoke_private.allow('app', 'yoke.agent_list_schedules');
call yoke_private.pin_plans('yoke.agent_list_schedules');
--! EndIncluded schedules/agent_list_schedules.sql
--! Included schedules/agent_unschedule.sql
create or replace function yoke.agent_unschedule(tenant_id text, schedule_id uuid) returns setof yoke.schedules rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query
    with removed as (
      delete from yoke_private.schedules s where s.id = schedule_id and s.tenant_id = tenant_id returning s.id
    )
    select v.* from yoke.schedules v where v.id = schedule_id and exists (select from removed);
  if not found then
    raise exception 'schedule % was not found: it may have fired or been removed', schedule_id using errcode = 'YK404';
  end if;
end $$;

comment on function yoke.agent_unschedule is
  'Removes a timer of yoke.schedules, and returns it. A firing that has happened keeps its turn.';
call yoke_private.allow('app', 'yoke.agent_unschedule');
call yoke_private.pin_plans('yoke.agent_unschedule');
--! EndIncluded schedules/agent_unschedule.sql
