--! Previous: sha1:423ead23a213a8fb44a6d1dcc7ca870743494bc1
--! Hash: sha1:65bc81c42c686d9ec698e44f9fd7acc2a0c4e9cd
--! Message: Hooks and delegation

-- yoke-step: change Let calls have files, a label and a person to ask
alter table yoke_private.tool_calls
  add column if not exists uploads text[],
  add column if not exists label text,
  add column if not exists asks_requester boolean not null default false;

-- yoke-step: change Let a tenant have tools of its own
alter table yoke_private.tools
  add column if not exists tenant_id text,
  add column if not exists label text,
  add column if not exists approver text not null default 'app',
  drop constraint if exists tools_pkey,
  drop constraint if exists tools_name_tenant_id_key,
  add unique nulls not distinct (name, tenant_id),
  replica identity full;
create index if not exists tools_tenant on yoke_private.tools (tenant_id);

-- yoke-step: index
create index if not exists tool_calls_tenant_claimable on yoke_private.tool_calls (tenant_id, name, id)
  where kind = 'external' and status in ('ready', 'running');

-- yoke-step: index
create index if not exists tool_calls_asking on yoke_private.tool_calls (requester_actor_id, decision, id)
  where asks_requester;

-- yoke-step: change Allow more kinds of call
alter table yoke_private.tool_calls drop constraint if exists tool_calls_kind_check;

-- yoke-step: change Let a conversation have a parent
alter table yoke.conversations add column if not exists parent_id uuid, add column if not exists root_id uuid;
alter table yoke.conversations drop constraint if exists conversations_parent,
  add constraint conversations_parent foreign key (parent_id, tenant_id) references yoke.conversations not valid;
comment on column yoke.conversations.parent_id is
  'For a child, such as a sub-agent''s work, the conversation that it belongs to. Its key is unique within that.';
comment on column yoke.conversations.root_id is 'For a child, the forum at the top of its parents.';

-- yoke-step: change Check the parents of conversations
alter table yoke.conversations validate constraint conversations_parent;

-- yoke-step: index
create unique index if not exists conversations_keys on yoke.conversations (key, tenant_id, parent_id)
  nulls not distinct where key is not null;

-- yoke-step: index
create index if not exists conversations_children on yoke.conversations (parent_id, id) where parent_id is not null;

-- yoke-step: index
create index if not exists conversations_roots on yoke.conversations (tenant_id, id)
  where join_id is null and parent_id is null;

-- yoke-step: change Note the child in which a model was called
alter table yoke_private.usage add column if not exists child_conversation_id uuid;

-- yoke-step: change Store outputs
--! Included turns/outputs.sql
-- The value with which a turn ended. sql/outputs writes it, and yoke.turns shows it.
create table yoke_private.outputs (
  turn_id uuid not null,
  tenant_id text not null,
  message_id uuid not null, -- the step that gave it
  value jsonb not null,
  primary key (turn_id, tenant_id),
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade
);
create index outputs_message on yoke_private.outputs (message_id);
--! EndIncluded turns/outputs.sql

-- yoke-step: change Store delegations
--! Included delegations/tables.sql
-- A call of ask_NAME, and the turn that works on it. The child's row lock guards it.
create table yoke_private.delegations (
  call_id uuid not null,
  tenant_id text not null,
  parent_id uuid not null,
  child_id uuid not null,
  child_join_id uuid not null,
  child_turn_id uuid not null,
  -- The turn at the top of the tree, which no agent asked for, and its forum:
  origin_turn_id uuid not null,
  origin_id uuid not null,
  is_open boolean not null default true,
  primary key (call_id, tenant_id),
  foreign key (child_id, tenant_id) references yoke.conversations on delete cascade
);
create index delegations_child on yoke_private.delegations (child_id);
create index delegations_child_turn on yoke_private.delegations (child_turn_id);
create index delegations_origin on yoke_private.delegations (origin_turn_id);
create index delegations_open on yoke_private.delegations (parent_id) where is_open;

-- Delegations that could not be ended when their time came. One may be here twice, so that adding it never waits.
create table yoke_private.due_delegations (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  call_id uuid not null,
  error text, -- null if it only met a lock
  retry_at timestamptz not null,
  created_at timestamptz not null,
  primary key (id, tenant_id),
  foreign key (call_id, tenant_id) references yoke_private.delegations on delete cascade
);
create index due_delegations_call on yoke_private.due_delegations (call_id);
create index due_delegations_retry on yoke_private.due_delegations (retry_at);
--! EndIncluded delegations/tables.sql

-- yoke-step: change Let workers say which agents their files review
alter table yoke_private.workers add column if not exists reviewed_agents text[] not null default '{}';

-- yoke-step: change Let a step carry its review
alter type yoke_private.step_change add attribute reviewers jsonb, add attribute review jsonb;

-- yoke-step: change Replace functions and views

drop function if exists yoke.tool_complete(text, uuid, jsonb, boolean);
drop function if exists yoke.tool_define(text, text, jsonb, regproc, boolean, interval, interval);
drop function if exists yoke.tool_drop(text);
drop function if exists yoke.conversation_poll_activity(jsonb);

drop function if exists yoke_private.check_handler(oid);

--! Included conversations/conversation_create.sql
create or replace function yoke.conversation_create(tenant_id text, metadata jsonb default '{}', key text default null)
returns setof yoke.conversations rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  -- Looking first spares a repeat the wait for an open transaction that has posted to the conversation.
  return query select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id and c.parent_id is null;
  if found then
    return;
  end if;
  return query
    insert into yoke.conversations as c (tenant_id, metadata, key) values (
      yoke_private.check_name('tenant_id', tenant_id),
      yoke_private.check_object('metadata', coalesce(metadata, '{}')),
      case when key is not null then yoke_private.check_name('key', key) end
    )
    on conflict do nothing returning c.*;
  if not found then
    return query select * from yoke.conversations c
      where c.key = key and c.tenant_id = tenant_id and c.parent_id is null;
  end if;
end $$;

comment on function yoke.conversation_create is 'Creates a forum, or returns the one that already has this key.';
call yoke_private.allow('app', 'yoke.conversation_create');
call yoke_private.pin_plans('yoke.conversation_create');
--! EndIncluded conversations/conversation_create.sql
--! Included conversations/conversation_list.sql
create or replace function yoke.conversation_list(
  tenant_id text, actor_id uuid default null, key text default null, before_id uuid default null,
  max_rows integer default 100
) returns setof yoke.conversations
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
begin
  if v_member <> actor_id then
    raise exception 'a member can list only its own conversations' using errcode = 'YK403';
  end if;
  actor_id := coalesce(actor_id, v_member);
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if key is not null then
    return query select * from (
      -- `limit 1` keeps the lookup on the key's index, whatever the outer conditions suggest.
      select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id and c.parent_id is null limit 1
    ) c
      where c.id < before_id and (actor_id is null or yoke_private.is_active(tenant_id, c.id, actor_id));
  elsif actor_id is not null then
    return query
      select c.*
      -- conversation_by_id makes the actor's stints drive the join, with one lookup for each.
      from yoke.participants p, yoke_private.conversation_by_id(p.conversation_id) c
      where p.actor_id = actor_id and p.conversation_id < before_id and p.tenant_id = tenant_id and p.left_at is null
        and c.join_id is null and c.parent_id is null
      order by p.conversation_id desc limit max_rows;
  else
    return query select * from yoke.conversations c
      where c.tenant_id = tenant_id and c.join_id is null and c.parent_id is null and c.id < before_id
      order by c.id desc limit max_rows;
  end if;
end $$;

comment on function yoke.conversation_list is
  'A page of forums, newest first: all of them, those that an actor is in, or the one with a key. '
  'A member sees only its own.';
call yoke_private.allow('member', 'yoke.conversation_list');
call yoke_private.pin_plans('yoke.conversation_list');
--! EndIncluded conversations/conversation_list.sql
--! Included messages/is_stopped.sql
-- Whether a review keeps a step from everyone: its text from the forum, and its calls from running.
create or replace function yoke_private.is_stopped(p_trace jsonb) returns boolean
language sql immutable
return coalesce(p_trace ->> 'verdict' not in ('send', 'replace', 'release'), false);
--! EndIncluded messages/is_stopped.sql
--! Included messages/cleared_parts.sql
-- The text of an agent's message that may leave its monologue, going only by what its step stored. Null if none.
-- `sentText` is what a review or a person put in place of the model's own words.
create or replace function yoke_private.cleared_parts(p_body jsonb, p_trace jsonb) returns jsonb
language sql stable
return case
  when yoke_private.is_stopped(p_trace) or p_trace ->> 'forward' = 'none' then null
  when p_trace ? 'sentText'
    then yoke_private.portable_parts(yoke_private.text_body(p_trace ->> 'sentText', 'markdown'), false)
  else yoke_private.portable_parts(p_body, false)
end;
--! EndIncluded messages/cleared_parts.sql
--! Included agents/agent_by_name.sql
-- The actor of a tenant's agent, which is created on first use.
create or replace function yoke_private.agent_by_name(p_tenant_id text, p_name text) returns uuid
language plpgsql as $$
begin
  return coalesce(
    (select i.actor_id from yoke.actor_instances i where i.name = p_name and i.tenant_id = p_tenant_id),
    (select a.id from yoke.agent_create(p_tenant_id, p_name) a)
  );
end $$;
--! EndIncluded agents/agent_by_name.sql
--! Included agents/join_create.sql
-- Joins an agent's stint to one timeline of its forum, with an empty monologue.
create or replace function yoke_private.join_create(p_stint yoke.participants, p_branch_id uuid, p_state text)
returns yoke_private.joins
language plpgsql as $$
declare
  v_join yoke_private.joins;
begin
  v_join.id := yoke_private.new_id();
  v_join.tenant_id := p_stint.tenant_id;
  v_join.forum_id := p_stint.conversation_id;
  v_join.branch_id := p_branch_id;
  v_join.actor_id := p_stint.actor_id;
  v_join.forum_participant_id := p_stint.id;
  v_join.state := p_state;
  v_join := yoke_private.monologue_open(v_join);
  insert into yoke_private.joins select (v_join).*;
  return v_join;
end $$;
--! EndIncluded agents/join_create.sql
--! Included agents/join_open.sql
-- Joins an agent's stint to one timeline of its forum, which is locked. What was said there before becomes context.
create or replace function yoke_private.join_open(p_stint yoke.participants, p_branch_id uuid, p_state text)
returns yoke_private.joins
language plpgsql as $$
declare
  v_join yoke_private.joins := yoke_private.join_create(p_stint, p_branch_id, p_state);
begin
  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, gate, cost)
  select 'ingestion', v_join.tenant_id, v_join.id, m.id, 'history', yoke_private.copy_cost(m.body)
  from yoke_private.timeline_last(v_join.forum_id, p_branch_id, null, 1000) m order by m.seq;
  if found then
    perform yoke_private.wake('ingestion');
  end if;
  return v_join;
end $$;
--! EndIncluded agents/join_open.sql
--! Included agents/lock_forum.sql
-- Stops all work on a forum until commit, its sub-agents' too.
-- Whoever needs both takes the forum first, then monologues.
create or replace function yoke_private.lock_forum(p_tenant_id text, p_forum_id uuid) returns void
language plpgsql as $$
begin
  perform yoke_private.lock_for_change(p_tenant_id, p_forum_id);
  perform yoke_private.lock_monologue(j.id) from yoke_private.joins j where j.forum_id = p_forum_id order by j.id;
  perform yoke_private.lock_forum(p_tenant_id, d.child_id)
  from yoke_private.delegations d where d.parent_id = p_forum_id and d.is_open order by d.child_id;
end $$;
--! EndIncluded agents/lock_forum.sql
--! Included children/child_depth.sql
-- How many conversations are above this one: none for a forum.
create or replace function yoke_private.child_depth(p_conversation_id uuid) returns integer
language plpgsql stable as $$
declare
  v_parent_id uuid := (select c.parent_id from yoke_private.conversation_by_id(p_conversation_id) c);
begin
  return case when v_parent_id is null then 0 else 1 + yoke_private.child_depth(v_parent_id) end;
end $$;
--! EndIncluded children/child_depth.sql
--! Included children/child_insert.sql
-- Creates a child, or returns null if that would be more than 3 deep. The caller holds the parent, or one of its
-- monologues, so that a deletion either finds the child or comes first.
create or replace function yoke_private.child_insert(p_parent yoke.conversations, p_key text, p_metadata jsonb)
returns yoke.conversations
language plpgsql as $$
declare
  v_child yoke.conversations;
begin
  insert into yoke.conversations as c (tenant_id, parent_id, root_id, key, metadata)
  select p_parent.tenant_id, p_parent.id, coalesce(p_parent.root_id, p_parent.id), p_key, p_metadata
  where yoke_private.child_depth(p_parent.id) < 3
  returning c.* into v_child;
  return v_child;
end $$;
--! EndIncluded children/child_insert.sql
--! Included children/with_children.sql
-- These conversations and all that are below them, each once.
create or replace function yoke_private.with_children(p_conversation_ids uuid[]) returns uuid[]
language plpgsql stable as $$
begin
  return array(
    with recursive tree (id) as (
      select unnest(p_conversation_ids)
      union
      select c.id from tree t join yoke.conversations c on c.parent_id = t.id
    )
    select t.id from tree t
  );
end $$;
--! EndIncluded children/with_children.sql
--! Included children/emit_with_root.sql
-- For an event that the app has to act on. Subscriptions leave a child out, so its forum has the event too.
create or replace function yoke_private.emit_with_root(
  p_tenant_id text, p_conversation_id uuid, p_type text, p_payload jsonb
) returns void
language plpgsql as $$
begin
  perform yoke_private.emit(p_tenant_id, told.id, p_type, p_payload)
  from yoke_private.conversation_by_id(p_conversation_id) c, unnest(array[c.id, c.root_id]) told (id)
  where told.id is not null;
end $$;
--! EndIncluded children/emit_with_root.sql
--! Included children/conversation_create_child.sql
create or replace function yoke.conversation_create_child(tenant_id text, parent_id uuid, key text default null)
returns setof yoke.conversations rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_parent yoke.conversations := yoke_private.find_conversation(tenant_id, parent_id);
  v_child yoke.conversations;
begin
  if v_parent.join_id is not null then
    raise exception 'conversation % is a monologue: give the child to its forum', parent_id using errcode = 'YK400';
  end if;
  key := case when key is not null then yoke_private.check_name('key', key) end;
  -- Looking first spares a repeat the wait for an open transaction that has posted to the parent.
  return query select * from yoke.conversations c
    where c.key = key and c.tenant_id = tenant_id and c.parent_id = parent_id;
  if found then
    return;
  end if;
  perform yoke_private.lock_for_change(tenant_id, parent_id);
  return query select * from yoke.conversations c
    where c.key = key and c.tenant_id = tenant_id and c.parent_id = parent_id;
  if found then
    return;
  end if;
  v_child := yoke_private.child_insert(v_parent, key, '{}');
  if v_child.id is null then
    raise exception 'conversation % can have no child: children go at most 3 deep', parent_id using errcode = 'YK413';
  end if;
  return next v_child;
end $$;

comment on function yoke.conversation_create_child is
  'Creates a conversation that has its own members and is deleted with its parent, or returns the parent''s child that '
  'already has this key. Lists, lookups by key and subscriptions leave it out.';
call yoke_private.allow('app', 'yoke.conversation_create_child');
call yoke_private.pin_plans('yoke.conversation_create_child');
--! EndIncluded children/conversation_create_child.sql
--! Included children/conversation_list_children.sql
create or replace function yoke.conversation_list_children(
  tenant_id text, parent_id uuid, before_id uuid default null, max_rows integer default 100
) returns setof yoke.conversations
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.find_conversation(tenant_id, parent_id);
  return query select * from yoke.conversations c
    where c.parent_id = parent_id and c.id < yoke_private.page_before(before_id)
    order by c.id desc limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.conversation_list_children is 'A page of a conversation''s own children, newest first.';
call yoke_private.allow('app', 'yoke.conversation_list_children');
call yoke_private.pin_plans('yoke.conversation_list_children');
--! EndIncluded children/conversation_list_children.sql
--! Included usage/usage.sql
create or replace view yoke.usage as
select u.id, u.tenant_id, u.conversation_id, u.turn_id, u.agent, u.requester_actor_id, u.model, u.purpose,
  u.input_tokens, u.cache_read_tokens, u.cache_write_tokens, u.output_tokens, u.reasoning_tokens, u.cost, u.created_at,
  u.child_conversation_id
from yoke_private.usage u;

comment on view yoke.usage is
  'Each model call that reported tokens, whether or not its answer was kept. Rows outlive their conversation, and go '
  'with their tenant.';
comment on column yoke.usage.conversation_id is 'The forum, also for a call in one of its children.';
comment on column yoke.usage.child_conversation_id is 'The child in which the call was made, if any.';
comment on column yoke.usage.model is 'Null for a turn of 0.1.0, which has one row for all its calls.';
comment on column yoke.usage.purpose is 'step, summary, tool (a tool''s llm.infer) or probe.';
comment on column yoke.usage.input_tokens is 'Includes those read from and written to the cache.';
comment on column yoke.usage.output_tokens is 'Includes the reasoning.';
comment on column yoke.usage.cost is 'In US dollars. Null when the model has no price.';
call yoke_private.allow('app', 'yoke.usage');
--! EndIncluded usage/usage.sql
--! Included usage/apply_usage.sql
-- Records model calls. Their turn may be over and its forum gone, but nothing is written for a deleted tenant.
create or replace function yoke_private.apply_usage(p_changes jsonb) returns void
language plpgsql as $$
declare
  v_calls yoke_private.usage[];
begin
  with stored as (
    insert into yoke_private.usage as u (
      turn_id, fence, ordinal, conversation_id, requester_actor_id, tenant_id, agent, model, purpose,
      input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost, child_conversation_id
    )
    select c."turnId", c.fence, c.ordinal, coalesce(child.root_id, c."conversationId"), c."requesterActorId",
      agent.tenant_id, agent.name,
      left(c.model, 255), c.purpose, c."inputTokens", c."cacheReadTokens", c."cacheWriteTokens", c."outputTokens",
      c."reasoningTokens", trim_scale(round(c.cost, 10)), child.id
    from jsonb_populate_recordset(null::yoke_private.usage_change, p_changes) c, lateral (
      -- tenant_delete takes the agents before the usage, so with this lock it either sees these rows or prevents them.
      select i.tenant_id, i.name from yoke.actor_instances i where i.actor_id = c."actorId" for key share skip locked
    ) agent
    left join lateral yoke_private.conversation_by_id(c."conversationId") child on child.root_id is not null
    on conflict do nothing
    returning u
  )
  select array_agg(s.u) into v_calls from stored s;
  perform yoke_private.usage_days_add(v_calls);
end $$;
--! EndIncluded usage/apply_usage.sql
--! Included turns/turns.sql
-- The union has no join or filter inside it, so that `order by id` can merge the two tables' indexes and need no sort.
-- The tokens are subqueries, which cost nothing unless they are selected.
create or replace view yoke.turns as
select t.id, t.tenant_id, j.forum_id as conversation_id, j.branch_id, j.actor_id, t.status, t.steps,
  (select coalesce(sum(u.input_tokens), 0)::bigint from yoke_private.usage u where u.turn_id = t.id) as input_tokens,
  (select coalesce(sum(u.output_tokens), 0)::bigint from yoke_private.usage u where u.turn_id = t.id) as output_tokens,
  t.error, t.created_at, t.started_at, t.finished_at, t.requester_actor_id,
  (select o.value from yoke_private.outputs o where o.turn_id = t.id and t.status = 'done') as output
from (
  select id, tenant_id, join_id, status, steps, error, created_at, started_at, null::timestamptz as finished_at,
    requester_actor_id, only_chores
  from yoke_private.live_turns
  union all
  select id, tenant_id, join_id, status, steps, error, created_at, started_at, finished_at, requester_actor_id, false
  from yoke_private.ended_turns
) t join yoke_private.joins j on j.id = t.join_id
where not t.only_chores;

comment on view yoke.turns is 'An agent''s work from new input to its last output.';
comment on column yoke.turns.conversation_id is 'The forum.';
comment on column yoke.turns.status is
  'queued, running, waiting (for an approval, an external tool, a sub-agent or a held reply), '
  'done, failed or cancelled.';
comment on column yoke.turns.input_tokens is 'The sum of the turn''s rows in yoke.usage, as is output_tokens.';
comment on column yoke.turns.error is 'Why the turn failed, or why it is queued again.';
comment on column yoke.turns.requester_actor_id is
  'The person who wrote all the input that the turn answers. Null if there is no one such person.';
comment on column yoke.turns.output is 'The value with which the turn ended, if its agent has an output schema.';
call yoke_private.allow('app', 'yoke.turns');
--! EndIncluded turns/turns.sql
--! Included turns/apply_step.sql
-- Stores model steps. One without calls ends its turn. One that is sent again, because the answer to its commit was
-- lost, is known by its number and stored once. One that has missed a review, which was bound while it was under way,
-- is dropped, and its worker takes the step again.
create or replace function yoke_private.apply_step(p_changes jsonb) returns void
language plpgsql as $$
declare
  v_steps yoke_private.step_change[];
  v_turn_ids uuid[];
  v_new_messages yoke_private.new_message[];
  v_messages yoke.messages[];
  v_final uuid[];
  v_reviewed uuid[];
begin
  select array_agg(s), array_agg(s."turnId") into v_steps, v_turn_ids
  from jsonb_populate_recordset(null::yoke_private.step_change, p_changes) s
  where not exists (select from yoke_private.bound_hooks)
    or coalesce(s.reviewers, '[]') @> yoke_private.reviewers_of(s."turnId");

  with counted as (
    update yoke_private.live_turns t set
      steps = t.steps + 1, failures = 0, outages = 0, delayed_at = null, error = null,
      crashes = case when t.crashes > 0 then yoke_private.crashes_after_progress(t.id, t.crashes) else 0 end,
      open_calls = jsonb_array_length(v_steps[array_position(v_turn_ids, t.id)].calls)
    where t.id = any (v_turn_ids) and t.steps + 1 = v_steps[array_position(v_turn_ids, t.id)].number
    returning t.id, t.join_id, t.open_calls, v_steps[array_position(v_turn_ids, t.id)] as step
  )
  select
    array_agg(yoke_private.new_message(
      j.tenant_id, j.monologue_id, yoke_private.normalise_body((t.step).body), p_in_monologue => true,
      p_author => j.monologue_participant_id, p_turn_id => t.id, p_trace => (t.step).trace
    )) filter (where (t.step).body is not null),
    coalesce(array_agg(t.id) filter (where t.open_calls = 0 and not yoke_private.is_stopped((t.step).trace)), '{}'),
    array_agg(t.id) filter (where (t.step).review is not null)
  into v_new_messages, v_final, v_reviewed
  from counted t, yoke_private.join_by_id(t.join_id) j;

  v_messages := yoke_private.append(v_new_messages);
  if v_reviewed is not null then
    perform yoke_private.review_store(m, v_steps[array_position(v_turn_ids, m.turn_id)])
    from unnest(v_messages) m where m.turn_id = any (v_reviewed);
  end if;
  if v_final <> '{}' then
    perform yoke_private.turns_end(v_final, 'done', null);
  end if;
  if cardinality(v_final) < cardinality(v_turn_ids) then
    perform yoke_private.calls_open(m, v_steps[array_position(v_turn_ids, m.turn_id)].calls)
    from unnest(v_messages) m where m.turn_id <> all (v_final) and not yoke_private.is_stopped(m.trace);
  end if;
end $$;
--! EndIncluded turns/apply_step.sql
--! Included turns/apply_release.sql
-- Hands turns back to the queue. With an error, the step counts as tried.
create or replace function yoke_private.apply_release(p_changes jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.turn_release(t.id, 'queued', c."delayMs" * interval '1 millisecond', c.error)
  from jsonb_populate_recordset(null::yoke_private.release_change, p_changes) c,
    yoke_private.live_turn_by_id(c."turnId") t
  -- The step before it in the same commit may have left the turn waiting.
  where t.status = 'running';
end $$;
--! EndIncluded turns/apply_release.sql
--! Included turns/turn_stop.sql
-- Ends a turn early, as failed or cancelled. Every open call gets a result, so the transcript stays valid.
create or replace function yoke_private.turn_stop(
  p_turn yoke_private.live_turns, p_status text, p_error text, p_notice text
) returns void
language plpgsql as $$
begin
  if p_turn.status = 'waiting' then
    perform yoke_private.reply_drop(p_turn.id, 'cancelled', null);
  end if;
  perform yoke_private.calls_finish(jsonb_agg(jsonb_build_object(
    'callId', c.id, 'isError', true,
    'output', case when c.attempts > 0 and c.kind <> 'sql'
      then 'The call was cancelled while it ran, so it may have taken effect.'
      else 'The call was cancelled before it took effect.'
    end
  ) order by c.id))
  from yoke_private.tool_calls c where c.turn_id = p_turn.id and c.status <> 'done';

  if p_notice is not null and not p_turn.only_chores then
    perform yoke_private.append(array[yoke_private.new_message(
      j.tenant_id, j.monologue_id, yoke_private.normalise_body(yoke_private.text_body(p_notice)),
      p_in_monologue => true, p_author => j.monologue_participant_id, p_turn_id => p_turn.id,
      p_trace => '{"note": "failure"}'
    )])
    from yoke_private.joins j where j.id = p_turn.join_id;
  end if;
  perform yoke_private.turns_end(array[p_turn.id], p_status, left(p_error, 2000));
  if p_status = 'cancelled' then
    perform yoke_private.wake('heartbeat');
  end if;
end $$;
--! EndIncluded turns/turn_stop.sql
--! Included turns/turns_advance.sql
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
        t.chores, t.only_chores as "onlyChores", d.version as "definitionVersion",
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
            and coalesce(m.trace -> 'sentText', m.trace -> 'feedback') is null
        ) as latest
      from yoke_private.live_turn_by_id(given.id) t, yoke_private.join_by_id(t.join_id) j,
        yoke_private.conversation_by_id(t.monologue_id) c, yoke_private.definition_version(j.actor_id) d
      where t.status = 'running'
    ) state
    order by given.position
  ));
end $$;
--! EndIncluded turns/turns_advance.sql
--! Included tools/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.tools',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.tool_calls',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
--! EndIncluded tools/table_rules.sql
--! Included tools/tool_calls.sql
create or replace view yoke.tool_calls as
select c.id, c.tenant_id, j.forum_id as conversation_id, j.actor_id, c.turn_id, c.message_id, c.tool_call_id, c.name,
  (
    select coalesce(p.part -> 'checkedInput', p.part -> 'input')
    from yoke.messages m, jsonb_path_query_first(
      m.body, 'strict $.parts[*] ? (@.toolCallId == $id)', jsonb_build_object('id', c.tool_call_id)
    ) p (part)
    where m.id = c.message_id
  ) as input,
  c.kind, c.status, c.attempts, c.is_error, c.due_at, c.created_at, c.started_at, c.finished_at,
  c.requester_actor_id
from yoke_private.tool_calls c, lateral (select * from yoke_private.joins j where j.id = c.join_id limit 1) j;

comment on view yoke.tool_calls is 'Each call that a model made. Its result is a message in the monologue.';
comment on column yoke.tool_calls.input is
  'What runs, defaults included. For a TypeScript tool without approval, it is the input as the model wrote it.';
comment on column yoke.tool_calls.kind is 'worker (TypeScript), sql, external, agent (a sub-agent) or output.';
comment on column yoke.tool_calls.status is 'approval, ready, running or done.';
comment on column yoke.tool_calls.due_at is 'When the approval expires, or the external call times out.';
comment on column yoke.tool_calls.requester_actor_id is 'The turn''s requester when the call was made.';
call yoke_private.allow('app', 'yoke.tool_calls');
--! EndIncluded tools/tool_calls.sql
--! Included tools/approvals.sql
create or replace view yoke.approvals as
select c.id, c.tenant_id, coalesce(f.root_id, f.id) as conversation_id, v.actor_id, c.turn_id, c.name, v.input,
  c.decision as status, c.decided_by, c.reason, c.created_at,
  case when c.decision = 'pending' then c.due_at end as expires_at,
  c.decided_at, c.requester_actor_id, case when c.asks_requester then 'requester' else 'app' end as approver,
  case when f.root_id is not null then f.id end as child_conversation_id
from yoke_private.tool_calls c join yoke.tool_calls v on v.id = c.id,
  lateral (select f.id, f.root_id from yoke.conversations f where f.id = v.conversation_id limit 1) f
where c.decision is not null;

comment on view yoke.approvals is 'Tool calls that need, or needed, a person''s approval.';
comment on column yoke.approvals.conversation_id is 'The forum, also for a call in one of its children.';
comment on column yoke.approvals.child_conversation_id is 'The child in which the call was made, if any.';
comment on column yoke.approvals.status is 'pending, approved, denied, expired or cancelled.';
comment on column yoke.approvals.input is 'Exactly what runs once approved.';
comment on column yoke.approvals.approver is 'requester if that person may decide it as well as the app, or else app.';
call yoke_private.allow('app', 'yoke.approvals');
--! EndIncluded tools/approvals.sql
--! Included tools/tools.sql
create or replace view yoke.tools as
select t.name, t.description, t.input_schema, t.handler, t.approval, t.timeout, t.approval_timeout,
  t.tenant_id, t.label, t.approver
from yoke_private.tools t;

comment on view yoke.tools is 'The tools that tool_define has registered. One without a handler is external.';
comment on column yoke.tools.tenant_id is 'The one tenant whose agents can list it. Null for a global tool.';
call yoke_private.allow('app', 'yoke.tools');
--! EndIncluded tools/tools.sql
--! Included tools/tools_for.sql
-- The tools that a tenant's agents can list: the global ones and its own. No two of them share a name.
create or replace function yoke_private.tools_for(p_tenant_id text) returns setof yoke_private.tools
language sql stable as $$
  select * from yoke_private.tools t where t.tenant_id is null or t.tenant_id = p_tenant_id
$$;
--! EndIncluded tools/tools_for.sql
--! Included tools/call_decide.sql
create or replace function yoke_private.call_decide(
  p_tenant_id text, p_call_id uuid, p_decision text, p_decided_by text, p_reason text
) returns setof yoke.approvals rows 1
language plpgsql as $$
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(p_tenant_id, p_call_id);
begin
  if v_call.decision is distinct from 'pending' or v_call.due_at <= yoke_private.clock() then
    raise exception 'tool call % %', p_call_id,
      coalesce('is already ' || replace(v_call.decision, 'pending', 'expired'), 'needs no approval')
      using errcode = 'YK409';
  end if;
  if length(p_reason) > 10000 then
    raise exception 'reason is % characters long; the limit is 10000', length(p_reason) using errcode = 'YK413';
  end if;
  update yoke_private.tool_calls c set
    status = 'ready', due_at = null, decision = p_decision,
    decided_by = yoke_private.check_name('decided_by', p_decided_by),
    decided_at = yoke_private.clock(), reason = p_reason
  where c.id = p_call_id;

  if p_decision = 'denied' then
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', p_call_id, 'isError', true,
      'output', case p_decided_by
        -- The model is not to take a participant's words for the app's.
        when v_call.requester_actor_id::text then 'The person who asked denied the call, so it did not run.'
          || coalesce(' In their words: ' || to_json(p_reason)::text, '')
        else 'The call was denied, so it did not run.' || coalesce(' Reason: ' || p_reason, '')
      end
    )));
  elsif v_call.kind not in ('worker', 'sql') then
    perform yoke_private.call_start(v_call, m.body) from yoke_private.message_by_id(v_call.message_id) m;
  else
    perform yoke_private.turn_resume(v_call.turn_id);
  end if;
  return query select * from yoke.approvals a where a.id = p_call_id;
end $$;
--! EndIncluded tools/call_decide.sql
--! Included tools/call_emit.sql
create or replace function yoke_private.call_emit(p_call yoke_private.tool_calls, p_type text) returns void
language sql as $$
  select yoke_private.emit_with_root(
    j.tenant_id, j.forum_id, p_type, jsonb_build_object('callId', p_call.id, 'turnId', p_call.turn_id)
  )
  from yoke_private.joins j where j.id = p_call.join_id
$$;
--! EndIncluded tools/call_emit.sql
--! Included tools/call_start.sql
-- Starts a call that may now run, and is not one that a worker runs. A capability's own kind of call is started by the
-- function yoke_private.start_KIND(p_call, p_input), and is open until something gives calls_finish its result.
create or replace function yoke_private.call_start(p_call yoke_private.tool_calls, p_step_body jsonb) returns void
language plpgsql as $$
declare
  v_part jsonb;
begin
  if p_call.kind = 'external' then
    perform yoke_private.call_offer(p_call);
    return;
  end if;
  v_part := jsonb_path_query_first(
    p_step_body, 'strict $.parts[*] ? (@.toolCallId == $id)', jsonb_build_object('id', p_call.tool_call_id)
  );
  update yoke_private.tool_calls c set status = 'running', attempts = 1, started_at = yoke_private.clock()
  where c.id = p_call.id returning c.* into p_call;
  execute format('select yoke_private.%I($1, $2)', 'start_' || p_call.kind)
  using p_call, coalesce(v_part -> 'checkedInput', v_part -> 'input');
end $$;
--! EndIncluded tools/call_start.sql
--! Included tools/calls_advance.sql
-- Marks the calls that the turn's worker is to run as started, before it runs them. If it has none to run,
-- the turn waits for approvals and external tools without a worker.
create or replace function yoke_private.calls_advance(p_turn_id uuid) returns void
language plpgsql as $$
declare
  v_turn yoke_private.live_turns;
  v_unknown jsonb;
begin
  select * into v_turn from yoke_private.live_turns t where t.id = p_turn_id;
  select jsonb_agg(jsonb_build_object(
    'callId', c.id, 'isError', true,
    'output', 'Outcome unknown: the call was interrupted, so it may or may not have taken effect. '
      'Check before you repeat it.'
  ) order by c.id) into v_unknown
  from yoke_private.tool_calls c
  where c.turn_id = p_turn_id and c.status = 'running' and c.fence < v_turn.fence and not c.repeatable;
  if v_unknown is not null then
    perform yoke_private.calls_finish(v_unknown);
    v_turn.open_calls := v_turn.open_calls - jsonb_array_length(v_unknown);
  end if;

  if v_turn.open_calls = 0 then
    if v_turn.ends_after_calls then
      perform yoke_private.turns_end(array[p_turn_id], 'done', null);
    end if;
    return;
  end if;
  update yoke_private.tool_calls c set
    status = 'running', fence = v_turn.fence, attempts = c.attempts + 1, started_at = yoke_private.clock()
  where c.turn_id = p_turn_id and c.kind in ('worker', 'sql')
    and (c.status = 'ready' or (c.status = 'running' and c.fence < v_turn.fence));
  if not found and yoke_private.calls_running(p_turn_id) is null then
    perform yoke_private.turn_release(p_turn_id, 'waiting');
  end if;
end $$;
--! EndIncluded tools/calls_advance.sql
--! Included tools/calls_finish.sql
-- Stores results, each {callId, output, isError, endsTurn, quotes, attachments}, for calls whose monologues are locked.
-- A call's first result stands. `quotes` lists messages whose text the output repeats, so that erasure finds it.
create or replace function yoke_private.calls_finish(p_results jsonb) returns void
language plpgsql as $$
declare
  v_result jsonb;
  v_quotes uuid[];
  v_call yoke_private.tool_calls;
  v_turn yoke_private.live_turns;
  v_new_messages yoke_private.new_message[];
  v_messages yoke.messages[];
  v_has_files boolean;
begin
  for v_result in select jsonb_array_elements(p_results) loop
    v_quotes := null;
    if v_result ? 'quotes' then
      v_quotes := array(
        select m.id from yoke.messages m
        where m.id = any (array(select jsonb_array_elements_text(v_result -> 'quotes')::uuid)) and m.erased_at is null
        for key share skip locked
      );
      if not to_jsonb(v_quotes) @> (v_result -> 'quotes') then
        v_result := v_result - 'attachments' || jsonb_build_object('isError', true, 'output', case
          when exists (
            select from yoke.messages m, yoke_private.tool_calls c
            where m.id = any (array(select jsonb_array_elements_text(v_result -> 'quotes')::uuid))
              and c.id = (v_result ->> 'callId')::uuid and m.erased_at < c.started_at
          ) then
            'The result quotes a message that had been erased, so it was dropped. The same call again will not help.'
          else 'A message was erased while the call ran. Call the tool again.'
        end);
      end if;
    end if;

    update yoke_private.tool_calls c set
      status = 'done', is_error = (v_result -> 'isError')::boolean, due_at = null, claimed_until = null,
      finished_at = yoke_private.clock(),
      decision = case c.decision when 'pending' then 'cancelled' else c.decision end
    where c.id = (v_result ->> 'callId')::uuid and c.status <> 'done'
    returning c.* into v_call;
    continue when not found;

    update yoke_private.live_turns t set
      crashes = case when t.crashes > 0 then yoke_private.crashes_after_progress(t.id, t.crashes) else 0 end,
      open_calls = t.open_calls - 1, ends_after_calls = t.ends_after_calls or v_result @> '{"endsTurn": true}'
    where t.id = v_call.turn_id returning t.* into v_turn;
    if v_turn.status = 'waiting' and v_turn.open_calls = 0 then
      perform yoke_private.turn_resume(v_turn.id);
    end if;
    v_new_messages := v_new_messages || yoke_private.new_message(
      v_turn.tenant_id, v_turn.monologue_id,
      yoke_private.normalise_body(jsonb_build_object('parts', jsonb_build_array(jsonb_build_object(
        'type', 'tool_result', 'toolCallId', v_call.tool_call_id, 'output', v_result -> 'output',
        'isError', v_call.is_error
      )))),
      p_in_monologue => true, p_turn_id => v_turn.id,
      p_relations => (
        select jsonb_agg(jsonb_build_object('relationType', 'mirror', 'targetMessageId', q)) from unnest(v_quotes) q
      )
    );
    if v_result -> 'attachments' <> 'null' or v_call.uploads is not null then
      v_has_files := true;
      v_new_messages[cardinality(v_new_messages)] := yoke_private.result_attach(
        v_new_messages[cardinality(v_new_messages)], v_call, v_result -> 'attachments'
      );
    end if;
  end loop;
  v_messages := yoke_private.append(v_new_messages);
  if v_has_files then
    perform yoke_private.forum_files_enqueue(v_messages);
  end if;
end $$;
--! EndIncluded tools/calls_finish.sql
--! Included tools/calls_open.sql
-- Records a step's calls as the worker planned them. One that comes with an `error` is answered with it at once.
create or replace function yoke_private.calls_open(p_step yoke.messages, p_calls jsonb) returns void
language plpgsql as $$
declare
  v_turn yoke_private.live_turns := (select t from yoke_private.live_turn_by_id(p_step.turn_id) t);
  v_planned record;
  v_call yoke_private.tool_calls;
  v_errors jsonb[];
begin
  for v_planned in
    select * from jsonb_to_recordset(p_calls) c (
      "toolCallId" text, name text, kind text, approval boolean, idempotent boolean,
      "timeoutMs" float8, "approvalTimeoutMs" float8, error text, label text, approver text
    )
  loop
    v_planned.approval := v_planned.approval and v_planned.error is null;
    insert into yoke_private.tool_calls (
      tenant_id, join_id, turn_id, message_id, tool_call_id, name, kind, repeatable, timeout, status, decision, due_at,
      requester_actor_id, label, asks_requester
    ) values (
      p_step.tenant_id, v_turn.join_id, p_step.turn_id, p_step.id,
      v_planned."toolCallId", v_planned.name, v_planned.kind,
      v_planned.idempotent or v_planned.kind = 'sql', v_planned."timeoutMs" * interval '1 millisecond',
      case when v_planned.approval then 'approval' else 'ready' end,
      case when v_planned.approval then 'pending' end,
      case when v_planned.approval
        then yoke_private.clock() + v_planned."approvalTimeoutMs" * interval '1 millisecond'
      end,
      v_turn.requester_actor_id,
      case when p_step.trace ->> 'forward' is distinct from 'none' then v_planned.label end,
      (v_planned.approval and v_planned.approver = 'requester' and v_turn.requester_actor_id is not null) is true
    ) returning * into v_call;

    if v_planned.error is not null then
      v_errors := v_errors || jsonb_build_object('callId', v_call.id, 'output', v_planned.error, 'isError', true);
    elsif v_planned.approval then
      perform yoke_private.call_emit(v_call, 'agent.approval.requested');
    elsif v_call.kind not in ('worker', 'sql') then
      perform yoke_private.call_start(v_call, p_step.body);
    end if;
  end loop;
  if v_errors is not null then
    perform yoke_private.calls_finish(to_jsonb(v_errors));
  end if;
end $$;
--! EndIncluded tools/calls_open.sql
--! Included tools/calls_running.sql
-- The calls that a turn's worker is to run. They all come from one step, which is read once for all their inputs.
-- A SQL tool reads its own.
create or replace function yoke_private.calls_running(p_turn_id uuid) returns json
language plpgsql stable as $$
declare
  v_calls yoke_private.tool_calls[] := array(
    select c from yoke_private.tool_calls c
    where c.turn_id = p_turn_id and c.status = 'running' and c.kind in ('worker', 'sql')
  );
  v_parts jsonb;
begin
  if exists (select from unnest(v_calls) c where c.kind = 'worker') then
    -- Backwards, so that the first of two parts with one id wins, as in yoke.tool_calls.
    select jsonb_object_agg(p.part ->> 'toolCallId', p.part order by p.position desc) into v_parts
    from yoke.messages m, jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
    where m.id = v_calls[1].message_id and p.part ->> 'type' = 'tool_call';
  end if;
  return (
    select json_agg(json_build_object(
      'id', c.id, 'name', c.name, 'kind', c.kind, 'toolCallId', c.tool_call_id, 'input', p.part -> 'input',
      'checked', case when c.decision = 'approved' or p.part ? 'checkedInput' then
        json_build_object('input', coalesce(p.part -> 'checkedInput', p.part -> 'input'))
      end
    ) order by c.id)
    from unnest(v_calls) c, lateral (select v_parts -> c.tool_call_id) p (part)
  );
end $$;
--! EndIncluded tools/calls_running.sql
--! Included tools/check_handler.sql
-- Returns the function's qualified name if it can be a SQL tool or hook. Each of p_arguments is a jsonb.
create or replace function yoke_private.check_handler(p_handler oid, p_arguments text[] default '{input, context}')
returns text
language plpgsql stable as $$
declare
  v_function pg_proc;
  v_refusal text;
begin
  select * into v_function from pg_proc p where p.oid = p_handler;
  if not found then
    raise exception 'the handler''s function no longer exists' using errcode = 'YK404';
  end if;
  v_refusal := case
    when oidvectortypes(v_function.proargtypes) <> 'jsonb' || repeat(', jsonb', cardinality(p_arguments) - 1)
      or v_function.proretset or v_function.prokind <> 'f'
      then format('must take (%s jsonb) and return one value', array_to_string(p_arguments, ' jsonb, '))
    when not v_function.prosecdef
      then 'must be SECURITY DEFINER, so that it has its owner''s privileges and not the worker''s'
    when not has_function_privilege(p_handler, 'execute') or not has_schema_privilege(v_function.pronamespace, 'usage')
      then format('cannot be called by %s: grant that role EXECUTE on it and USAGE on its schema', current_user)
  end;
  if v_refusal is not null then
    raise exception 'function % %', v_function.proname, v_refusal using errcode = 'YK400';
  end if;
  return format('%s.%I', v_function.pronamespace::regnamespace, v_function.proname);
end $$;
--! EndIncluded tools/check_handler.sql
--! Included tools/sql_tool_finish.sql
create or replace function yoke_private.sql_tool_finish(p_call yoke.tool_calls, p_fence integer, p_output jsonb)
returns void
language plpgsql as $$
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(p_call.tenant_id, p_call.id);
begin
  if v_call.status = 'done'
    or p_fence is distinct from (select t.fence from yoke_private.live_turns t where t.id = v_call.turn_id)
  then
    raise exception 'tool call % is no longer this worker''s', p_call.id using errcode = 'YK409';
  end if;
  perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
    'callId', p_call.id, 'output', p_output, 'isError', false,
    'attachments', nullif(current_setting('yoke.attachments', true), '')::jsonb
  )));
end $$;

call yoke_private.pin_plans('yoke_private.sql_tool_finish');
--! EndIncluded tools/sql_tool_finish.sql
--! Included tools/sql_tool_run.sql
-- Runs a SQL tool and stores its result in one transaction. Any error, or a lost fence, rolls back both.
-- It changes none of PostgreSQL's settings, so the tool plans and resolves names as it would anywhere else.
create or replace function yoke_private.sql_tool_run(p_call_id uuid, p_fence integer) returns void
language plpgsql as $$
declare
  v_call yoke.tool_calls;
  v_output jsonb;
  -- For tool_attach. What an earlier tool left in the session must not count.
  v_settings text := set_config('yoke.running_call', p_call_id::text, true) || set_config('yoke.attachments', '', true);
begin
  select * into v_call from yoke.tool_calls c where c.id = p_call_id and c.status = 'running';
  if not found then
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
--! Included tools/decider.sql
-- The name to record for whoever decides a call. The app gives any. A member is recorded by its actor's id, and finds
-- only the calls that ask it, in a forum that it is still in.
create or replace function yoke_private.decider(p_tenant_id text, p_call_id uuid, p_decided_by text) returns text
language plpgsql as $$
declare
  v_member uuid := yoke_private.member_actor(p_tenant_id);
  v_forum_id uuid;
begin
  if v_member is null then
    return p_decided_by;
  end if;
  select a.conversation_id into v_forum_id from yoke.approvals a
  where a.id = p_call_id and a.tenant_id = p_tenant_id and a.approver = 'requester' and a.requester_actor_id = v_member;
  if yoke_private.is_active(p_tenant_id, v_forum_id, v_member) then
    -- The locks wait for a removal that is under way, and show one that the caller's snapshot hides.
    perform yoke_private.lock_conversation(p_tenant_id, v_forum_id);
    perform from yoke.participants p
    where p.conversation_id = v_forum_id and p.actor_id = v_member and p.left_at is null for share;
    if found then
      return v_member;
    end if;
  end if;
  raise exception 'tool call % was not found', p_call_id using errcode = 'YK404';
end $$;

call yoke_private.pin_plans('yoke_private.decider');
--! EndIncluded tools/decider.sql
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
--! EndIncluded tools/tool_approve.sql
--! Included tools/tool_claim.sql
create or replace function yoke.tool_claim(
  names text[], max_rows integer default 1, lease interval default '30 seconds', tenant_id text default null
) returns setof yoke.tool_calls
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[] := '{}';
  v_next uuid[];
begin
  if coalesce(cardinality(names), 0) = 0 then
    raise exception 'names must list at least one tool' using errcode = 'YK400';
  elsif lease is null or lease <= '0' then
    raise exception 'lease must be longer than zero' using errcode = 'YK400';
  end if;
  max_rows := yoke_private.check_page(max_rows);
  -- Each tool's queue is read in the order of its own index. One search by id would walk every call that was ever made.
  while cardinality(v_ids) < max_rows loop
    v_next := array(
      select distinct c.id from unnest(names) n (name), lateral (
        (
          select c.id from yoke_private.tool_calls c
          where tenant_id is null
            and c.kind = 'external' and c.status in ('ready', 'running') and c.name = any (array[n.name])
            and c.id > yoke_private.page_after(v_next[cardinality(v_next)]) and yoke_private.is_on_offer(c)
          order by c.name, c.id limit max_rows
        ) union all (
          -- Tenants share names, so one that is named has an index in which no other's calls are in its way.
          select c.id from yoke_private.tool_calls c
          where c.tenant_id = any (array[tenant_id])
            and c.kind = 'external' and c.status in ('ready', 'running') and c.name = any (array[n.name])
            and c.id > yoke_private.page_after(v_next[cardinality(v_next)]) and yoke_private.is_on_offer(c)
          order by c.tenant_id, c.name, c.id limit max_rows
        )
      ) c
      order by c.id limit max_rows - cardinality(v_ids)
    );
    exit when v_next = '{}';
    v_ids := v_ids || array(
      select c.id from yoke_private.tool_calls c where c.id = any (v_next) and yoke_private.is_on_offer(c)
      for no key update skip locked
    );
  end loop;
  update yoke_private.tool_calls c set
    status = 'running', attempts = c.attempts + 1, claimed_until = yoke_private.clock() + lease,
    started_at = yoke_private.clock()
  where c.id = any (v_ids);
  return query select * from yoke.tool_calls c where c.id = any (v_ids) order by c.id;
end $$;

comment on function yoke.tool_claim is
  'Takes waiting calls of these external tools, oldest first, in every tenant unless one is named. '
  'A call that is not completed comes back when its lease ends. Channel yoke_tools announces new ones.';
call yoke_private.allow('app', 'yoke.tool_claim');
call yoke_private.pin_plans('yoke.tool_claim');
--! EndIncluded tools/tool_claim.sql
--! Included tools/tool_complete.sql
create or replace function yoke.tool_complete(
  tenant_id text, call_id uuid, output jsonb, is_error boolean default false, attachments jsonb default null
) returns setof yoke.tool_calls rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(tenant_id, call_id);
  v_refusal text := case
    when v_call.kind <> 'external' then 'is not of an external tool'
    when v_call.status = 'approval' then 'has not been approved'
    when v_call.status = 'done' then 'already has its result: it was completed, cancelled, denied or timed out'
  end;
begin
  if v_refusal is not null then
    raise exception 'tool call % %', call_id, v_refusal using errcode = 'YK409';
  end if;
  perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
    'callId', call_id, 'output', output, 'isError', is_error is true, 'attachments', attachments
  )));
  return query select * from yoke.tool_calls c where c.id = call_id;
end $$;

comment on function yoke.tool_complete is
  'Stores an external call''s result in the caller''s transaction. '
  'A call that already has one raises YK409, which rolls the caller''s writes back too, so they happen exactly once. '
  'attachments is [{blobId, to, caption}], where to is model, the default, or forum.';
call yoke_private.allow('app', 'yoke.tool_complete');
call yoke_private.pin_plans('yoke.tool_complete');
--! EndIncluded tools/tool_complete.sql
--! Included tools/tool_define.sql
create or replace function yoke.tool_define(
  name text, description text, input_schema jsonb default '{"type": "object"}', handler regproc default null,
  approval boolean default false, timeout interval default null, approval_timeout interval default null,
  tenant_id text default null, label text default null, approver text default 'app'
) returns setof yoke.tools rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_refusal text := case
    when name is null or name !~ '^[A-Za-z0-9_-]{1,64}$'
      then 'name must be 1 to 64 letters, digits, underscores or hyphens'
    when description is null then 'description is required'
    when yoke_private.check_object('input_schema', input_schema) ->> 'type' is distinct from 'object'
      then 'input_schema must be a JSON Schema with "type": "object"'
    when least(timeout, approval_timeout) < '1 millisecond' then 'timeout and approval_timeout must be longer than zero'
    when handler is not null and timeout > '24 days' then 'timeout must be at most 24 days'
    when length(label) > 200 or label !~ '\S' or label ~ '[\r\n]' then 'label must be one line of 1 to 200 characters'
    when approver not in ('app', 'requester') then 'approver must be app or requester'
    else 'input_schema ' || yoke_private.schema_fault(input_schema)
  end;
  v_rival yoke_private.tools;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  end if;
  if tenant_id is not null then
    perform yoke_private.check_name('tenant_id', tenant_id);
  end if;

  -- This also updates the one row of settings, so definitions take turns and each sees those before it.
  perform yoke.tool_drop(name, tenant_id);
  select * into v_rival from yoke_private.tools t
  where t.name = name and (t.tenant_id is null) <> (tenant_id is null) limit 1;
  if found then
    raise exception 'the name % is taken by %: a tenant''s tool and a global tool cannot share one', name,
      coalesce('a tool of tenant ' || quote_literal(v_rival.tenant_id), 'a global tool')
      using errcode = 'YK409';
  end if;

  insert into yoke_private.tools (
    name, description, input_schema, handler, approval, timeout, approval_timeout, tenant_id, label, approver
  ) values (
    name, description, input_schema, case when handler is not null then yoke_private.check_handler(handler) end,
    (approval or approver = 'requester') is true, timeout, approval_timeout, tenant_id, label, coalesce(approver, 'app')
  );
  return query select * from yoke.tools t where t.name = name and t.tenant_id is not distinct from tenant_id;
end $$;

comment on function yoke.tool_define is
  'Registers a tool that agents can list, replacing one of the same name. With a handler, a SECURITY DEFINER '
  'function of (input jsonb, context jsonb), it is a SQL tool; without, an external one. '
  'With a tenant_id, only that tenant''s agents see it. Participants see its label while a call runs. '
  'With the approver requester, each call needs approval, and the person who asked may give it.';
call yoke_private.allow('owner', 'yoke.tool_define');
--! EndIncluded tools/tool_define.sql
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
--! EndIncluded tools/tool_deny.sql
--! Included tools/tool_drop.sql
create or replace function yoke.tool_drop(name text, tenant_id text default null) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update yoke_private.settings set tools_version = tools_version + 1 where singleton;
  delete from yoke_private.tools t where t.name = tool_drop.name and t.tenant_id is not distinct from tool_drop.tenant_id;
$$;

comment on function yoke.tool_drop is
  'Removes a tool that tool_define registered: this tenant''s, or else the global one. '
  'Turns of agents that still list it fail.';
call yoke_private.allow('owner', 'yoke.tool_drop');
--! EndIncluded tools/tool_drop.sql
--! Included tools/requester_approvals.sql
-- A page of the approvals that ask one person, in the forums that this person is in, newest first.
-- Who else decided one, and why, stays with the app.
create or replace function yoke_private.requester_approvals(
  p_tenant_id text, p_actor_id uuid, p_forum_id uuid, p_statuses text[], p_before_id uuid, p_max_rows integer
) returns setof yoke.approvals
language plpgsql stable as $$
declare
  v_approval yoke.approvals;
begin
  for v_approval in
    select a.* from unnest(p_statuses) s (decision), lateral (
      -- `limit 1` makes the join one lookup by key.
      select a.* from yoke_private.tool_calls c, lateral (select * from yoke.approvals a where a.id = c.id limit 1) a
      where c.asks_requester and c.requester_actor_id = p_actor_id and c.decision = s.decision and c.id < p_before_id
        and a.conversation_id = coalesce(p_forum_id, a.conversation_id)
        and yoke_private.is_active(p_tenant_id, a.conversation_id, p_actor_id)
      order by c.id desc limit p_max_rows
    ) a
    order by a.id desc limit p_max_rows
  loop
    if v_approval.decided_by <> p_actor_id::text then
      v_approval.decided_by := null;
      v_approval.reason := null;
    end if;
    return next v_approval;
  end loop;
end $$;
--! EndIncluded tools/requester_approvals.sql
--! Included tools/approvals_awaited.sql
-- The ids of a forum's calls that wait for one of these people to decide, by person. Null if there are none.
create or replace function yoke_private.approvals_awaited(p_forum_id uuid, p_actor_ids uuid[]) returns jsonb
language plpgsql stable as $$
begin
  return (
    select jsonb_object_agg(asked.actor_id, asked.call_ids) from (
      select c.requester_actor_id, array_agg(c.id order by c.id) from yoke_private.tool_calls c
      where c.asks_requester and c.requester_actor_id = any (p_actor_ids) and c.decision = 'pending'
        and (select a.conversation_id from yoke.approvals a where a.id = c.id) = p_forum_id
      group by c.requester_actor_id
    ) asked (actor_id, call_ids)
  );
end $$;
--! EndIncluded tools/approvals_awaited.sql
--! Included tools/tool_list_approvals.sql
create or replace function yoke.tool_list_approvals(
  tenant_id text, conversation_id uuid default null, status text default null, before_id uuid default null,
  max_rows integer default 100
) returns setof yoke.approvals
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_statuses text[] := yoke_private.check_status(status, '{pending,approved,denied,expired,cancelled}');
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if v_member is not null then
    if conversation_id is not null then
      perform yoke_private.check_reader(tenant_id, conversation_id);
    end if;
    return query select *
      from yoke_private.requester_approvals(tenant_id, v_member, conversation_id, v_statuses, before_id, max_rows);
    return;
  elsif conversation_id is null then
    v_ids := array(
      select c.id from unnest(v_statuses) s (decision), lateral (
        select c.id from yoke_private.tool_calls c
        where c.decision = s.decision and c.tenant_id = tenant_id and c.id < before_id
        order by c.id desc limit max_rows
      ) c
      order by c.id desc limit max_rows
    );
  else
    v_ids := array(
      select c.id from unnest(yoke_private.with_children(array[conversation_id])) f (id),
      unnest(yoke_private.forum_joins(tenant_id, f.id)) j (id),
      unnest(v_statuses) s (decision), lateral (
        select c.id from yoke_private.tool_calls c
        where c.join_id = j.id and c.decision = s.decision and c.id < before_id
        order by c.id desc limit max_rows
      ) c
      order by c.id desc limit max_rows
    );
  end if;
  return query
    select a.*
    from unnest(v_ids) listed (id), lateral (select * from yoke.approvals a where a.id = listed.id limit 1) a
    order by a.id desc;
end $$;

comment on function yoke.tool_list_approvals is
  'A page of a tenant''s or a forum''s approvals, newest first. A forum''s include those of its children. '
  'A member gets only those that ask it.';
call yoke_private.allow('member', 'yoke.tool_list_approvals');
call yoke_private.pin_plans('yoke.tool_list_approvals');
--! EndIncluded tools/tool_list_approvals.sql
--! Included tools/turn_labels.sql
-- The labels of a turn's calls that are under way, each once. Null if there are none.
-- An external call is under way once it is on offer, since the app need not claim it.
create or replace function yoke_private.turn_labels(p_turn_id uuid) returns text[]
language plpgsql stable as $$
begin
  return (
    select array_agg(distinct c.label order by c.label) from yoke_private.tool_calls c
    where c.turn_id = p_turn_id and c.label is not null
      and (c.status = 'running' or (c.status = 'ready' and c.kind = 'external'))
  );
end $$;
--! EndIncluded tools/turn_labels.sql
--! Included tools/tool_list_labels.sql
create or replace function yoke.tool_list_labels(tenant_id text, conversation_id uuid, branch_id uuid default null)
returns table (turn_id uuid, participant_id uuid, label text)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  return query
    select t.id, j.forum_participant_id, shown.label
    from yoke_private.joins j,
      -- `limit 1` makes the join one lookup by key.
      lateral (select * from yoke_private.live_turns t where t.monologue_id = j.monologue_id limit 1) t,
      unnest(yoke_private.turn_labels(t.id)) shown (label)
    where coalesce(j.branch_id, j.forum_id) = coalesce(branch_id, conversation_id)
    order by t.id, shown.label;
end $$;

comment on function yoke.tool_list_labels is
  'What the agents on a timeline are doing now: the labels of their running calls, with each agent''s stint.';
call yoke_private.allow('member', 'yoke.tool_list_labels');
call yoke_private.pin_plans('yoke.tool_list_labels');
--! EndIncluded tools/tool_list_labels.sql
--! Included relay/forward.sql
-- Copies agents' text and their tools' files to their forums, then announces the turns that have ended.
create or replace function yoke_private.forward(p_rows yoke_private.outbox[], p_definitions jsonb) returns void
language plpgsql as $$
declare
  v_asking_calls uuid[];
begin
  perform yoke_private.append(array(
    select yoke_private.new_message(
      j.tenant_id, j.forum_id, p_in_monologue => false, p_source_id => m.id, p_turn_id => m.turn_id,
      p_body => jsonb_build_object('parts', portable.parts, 'meta', jsonb_build_object('sourceMessageId', m.id)),
      p_author => j.forum_participant_id, p_branch_id => j.branch_id,
      p_relations => (select r.relations from yoke_private.reply_relation(m) r)
    )
    -- 1. Each row's message and join.
    from unnest(p_rows) with ordinality o, yoke_private.message_by_id(o.message_id) m,
      yoke_private.join_by_id(o.join_id) j,
      -- 2. Its text as its review left it, or a result's files. `offset 0` has that worked out once, not twice.
      lateral (
        select coalesce(yoke_private.cleared_parts(m.body, m.trace), yoke_private.forum_files(m)) as parts offset 0
      ) portable
    where portable.parts is not null
      -- 3. Under `final`, text that comes with a call stays behind. A step says which setting it was taken under.
      and (not m.body @? '$.parts[*] ? (@.type == "tool_call")' or 'final' is distinct from coalesce(
        m.trace ->> 'forward',
        (
          select yoke_private.agent_setting(i, p_definitions || yoke_private.recorded_settings(), 'forward')
          from yoke.actor_instances i where i.actor_id = j.actor_id
        )
      ))
    order by o.ordinality
  ));

  -- 4. A row without a message stands for the end of a turn, which so comes after that turn's text.
  with announced as (
    insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
    select yoke_private.new_id(), j.tenant_id, j.forum_id,
      'agent.turn.' || replace(o.turn_status, 'done', 'completed'),
      jsonb_build_object('turnId', o.turn_id, 'actorId', j.actor_id), yoke_private.clock()
    from unnest(p_rows) with ordinality o, yoke_private.join_by_id(o.join_id) j
    where o.message_id is null
    order by o.ordinality
  )
  select array_agg(d.call_id) into v_asking_calls
  from unnest(p_rows) o join yoke_private.delegations d on d.child_turn_id = o.turn_id where o.message_id is null;

  -- 5. The end of a sub-agent's turn is the result of the call that asked it.
  if v_asking_calls is not null then
    perform yoke_private.delegation_settle(id) from unnest(v_asking_calls) id;
  end if;
end $$;
--! EndIncluded relay/forward.sql
--! Included relay/outbox_enqueue.sql
-- Queues each forum message for the agents on its timeline, and each agent's own text for its forum.
create or replace function yoke_private.outbox_enqueue(p_messages yoke.messages[]) returns void
language plpgsql as $$
declare
  v_queued integer;
begin
  with queued as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, turn_id, gate, cost)
    select route.stage, m.tenant_id, route.join_id, m.id, m.turn_id, route.gate,
      yoke_private.copy_cost(m.body, route.listeners)
    from unnest(p_messages) with ordinality m, lateral (
      select 'ingestion', j.id,
        case when j.forum_participant_id = m.author_participant_id then 'context' else nullif(j.state, 'active') end, 0
      from yoke_private.joins j
      where not m.in_monologue and coalesce(j.branch_id, j.forum_id) = coalesce(m.branch_id, m.conversation_id)
        and j.state <> 'left' and (
          j.forum_participant_id is distinct from m.author_participant_id
          -- Words that the app posts in the agent's name, unlike those that egress brings, are new to the agent.
          or (m.source_message_id is null and m.type in ('message', 'reply', 'edit'))
        )
      union all
      select 'egress', j.id, null, (
        -- Counting further would change nothing: the copy then has a batch of its own.
        select count(*) from (
          select from yoke_private.joins l
          where coalesce(l.branch_id, l.forum_id) = coalesce(j.branch_id, j.forum_id) limit 200
        ) listener
      )
      from yoke_private.joins j
      where m.in_monologue and m.source_message_id is null and j.monologue_id = m.conversation_id
        and j.state = 'active' and j.monologue_participant_id = m.author_participant_id
        and m.body #> '{meta,guardianInject}' is distinct from 'true'
      -- `offset 0` finds the routes first, so that the parts are worked out only for a message that has one.
      offset 0
    ) route (stage, join_id, gate, listeners)
    where route.stage = 'ingestion' or yoke_private.cleared_parts(m.body, m.trace) is not null
    order by m.ordinality
    returning yoke_private.wake(stage)
  )
  select count(*) into v_queued from queued;
end $$;
--! EndIncluded relay/outbox_enqueue.sql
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
--! EndIncluded relay/set_aside_discard.sql
--! Included explain/explain_gate.sql
-- What a monologue made of an input.
create or replace function yoke_private.explain_gate(p_input yoke.messages) returns text
language sql stable
return case p_input.gate
  when 'answer' then case
    when p_input.trace ->> 'note' = 'timer' then 'A timer fired, which calls for an answer.'
    when p_input.trace ->> 'note' = 'task' then 'It is a task from another agent, which calls for an answer.'
    else 'It calls for an answer.'
  end
  when 'not_mentioned' then 'It is only context, because it does not mention the agent.'
  when 'chain_limit'
    then 'It is only context, because agents have answered each other maxChainTurns times without a person.'
  when 'context' then 'It is only context, because a message of this type starts no turn.'
  when 'guidance' then 'It is a supervisor''s guidance, which starts no turn.'
  when 'history' then 'It is only context, because it was posted before the agent joined.'
  when 'paused' then 'It is only context, because the agent was paused.'
  when 'left' then 'The agent left before it could answer.'
  when 'erased' then 'It was erased before a turn took it.'
end;
--! EndIncluded explain/explain_gate.sql
--! Included explain/explain_calls.sql
-- The tool calls of one step, and who decided on them.
create or replace function yoke_private.explain_calls(p_step_id uuid) returns setof yoke_private.finding
language sql stable as $$
  select f.at, f.event, f.detail, c.turn_id, c.message_id
  -- `offset 0` finds the step's calls first, where the order would walk every call by id.
  from (select * from yoke_private.tool_calls c where c.message_id = p_step_id offset 0) c, lateral (
    select coalesce(c.decided_at, c.created_at), 'approval', c.name || case c.decision
      when 'pending' then format(
        ' is waiting for approval%s, as call %s.', case when c.asks_requester then ' by its requester' end, c.id
      )
      when 'expired' then ' was not approved in time.'
      when 'cancelled' then ' was cancelled before anyone decided.'
      else format(
        ' was %s by %s%s', c.decision, case c.decided_by when c.requester_actor_id::text then 'its requester ' end,
        c.decided_by
      ) || coalesce(': ' || c.reason, '.')
    end
    where c.decision is not null
    union all
    select coalesce(c.finished_at, c.started_at, c.decided_at, c.created_at), 'tool',
      format('%s (%s) ', c.name, c.kind) || case
        when c.status = 'ready'
          then case c.kind when 'external' then 'is waiting for tool_claim.' else 'is waiting for a worker.' end
        when c.status = 'running' then format('is running, on attempt %s.', c.attempts)
        when c.is_error then 'gave an error result.'
        else 'succeeded.'
      end
    where c.decision is null or c.decision = 'approved'
  ) f (at, event, detail)
  order by c.id
$$;
--! EndIncluded explain/explain_calls.sql
--! Included explain/explain_text.sql
-- What became of the text that an agent wrote in its monologue.
create or replace function yoke_private.explain_text(p_message yoke.messages, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_reply yoke.messages;
begin
  select * into v_reply from yoke.messages m
  where m.source_message_id = p_message.id and m.conversation_id = p_join.forum_id;
  if found then
    return next (v_reply.created_at, 'reply', format(
      'The text is in the forum at seq %s%s.', v_reply.seq,
      case when v_reply.erased_at is not null then ', and has been erased' end
    ), v_reply.turn_id, v_reply.id)::yoke_private.finding;
    return query select * from yoke_private.explain_deliveries(v_reply);
    return;
  end if;
  return query select * from yoke_private.explain_outbox('egress', p_join.id, p_message.id);
  -- explain_review tells of a step that was stopped, or whose text was replaced by none.
  if not found and yoke_private.cleared_parts(p_message.body, p_message.trace - 'forward') is not null then
    return query select p_message.created_at, 'withheld', 'The text was kept from the forum, because ' || case
      when p_message.trace ->> 'withheld' = 'paused' then 'the agent was paused.'
      when p_message.trace ->> 'withheld' = 'left' then 'the agent left.'
      when p_message.trace ? 'withheld' then 'the turn was cancelled.'
      when p_message.trace ->> 'forward' = 'none' then 'forward is "none".'
      when p_message.body @? '$.parts[*] ? (@.type == "tool_call")'
        then 'it came with a tool call, and forward is "final".'
      when p_message.turn_id is null then 'it was guidance, or the agent was not active.'
      else 'its copy was given up with set_aside_discard.'
    end, p_message.turn_id, p_message.id;
  end if;
end $$;
--! EndIncluded explain/explain_text.sql
--! Included explain/explain_turn.sql
-- A turn from start to end, through every monologue that it has written to.
create or replace function yoke_private.explain_turn(p_turn_id uuid, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_turn yoke.turns := yoke_private.find_turn(p_join.tenant_id, p_turn_id);
  v_message yoke.messages;
  v_steps integer := 0;
  v_spoke boolean := false;
begin
  for v_message in
    select m.* from yoke.conversations c join yoke.messages m on m.conversation_id = c.id
    where c.join_id = p_join.id and c.last_message_at >= v_turn.created_at
      and c.created_at <= coalesce(v_turn.finished_at, 'infinity')
      and m.source_message_id is null and (
        (m.turn_id = p_turn_id and m.gate is null and (m.author_participant_id is not null or m.trace ? 'forumFiles'))
        or (m.trace ->> 'note' = 'summary'
          and m.created_at between v_turn.started_at and coalesce(v_turn.finished_at, 'infinity'))
      )
    order by c.generation, m.seq
  loop
    if v_message.trace ->> 'note' = 'summary' then
      return next (
        v_message.created_at, 'compaction', 'The history was summarised.', p_turn_id, v_message.id
      )::yoke_private.finding;
      continue;
    elsif v_message.trace ? 'forumFiles' then
      return query select * from yoke_private.explain_files(v_message, p_join);
      continue;
    elsif v_message.trace ->> 'note' = 'failure' then
      return next (
        v_message.created_at, 'notice', 'The failure notice was written.', p_turn_id, v_message.id
      )::yoke_private.finding;
    else
      v_steps := v_steps + 1;
      return next (v_message.created_at, 'step', format(
        case when v_message.trace ? 'byHook' then 'Step %s is the reply of a prepare hook.'
          else 'Step %s used %s input and %s output tokens.'
        end,
        v_steps, coalesce(v_message.trace ->> 'inputTokens', '0'), coalesce(v_message.trace ->> 'outputTokens', '0')
      ), p_turn_id, v_message.id)::yoke_private.finding;
    end if;
    v_spoke := v_spoke or v_message.erased_at is not null
      or yoke_private.portable_parts(v_message.body, false) is not null;
    return query select * from yoke_private.explain_review(v_message.id);
    return query select * from yoke_private.explain_text(v_message, p_join);
    return query select * from yoke_private.explain_calls(v_message.id);
    return query select * from yoke_private.explain_delegations(v_message.id);
  end loop;

  return next (coalesce(v_turn.finished_at, yoke_private.clock()), 'turn_' || v_turn.status, concat_ws(' ',
    case v_turn.status
      when 'queued' then case
        when exists (select from yoke_private.gate_waits w where w.turn_id = p_turn_id)
          then 'The turn is waiting for its model.'
        when exists (select from yoke_private.live_turn_by_id(p_turn_id) t where t.failures + t.outages + t.crashes > 0)
          and v_turn.error is not null then 'The step will be tried again.'
        else 'The turn is waiting for a worker.'
      end
      when 'running' then 'The turn is running.'
      when 'waiting' then case
        when exists (
          select from yoke_private.tool_calls c where c.turn_id = p_turn_id and c.kind = 'agent' and c.status <> 'done'
        ) then 'The turn is waiting for a sub-agent.'
        when (select r.due_at from yoke_private.reviews r where r.turn_id = p_turn_id and r.step = v_turn.steps)
          is not null then 'The turn is waiting for reply_release or reply_discard.'
        else 'The turn is waiting for an approval or an external tool.'
      end
      when 'done' then case
        when v_turn.output is not null then 'The turn is done, and its output is in yoke.turns.'
        when v_spoke then 'The turn is done.'
        else 'The turn is done, and the model chose to say nothing.'
      end
      when 'failed' then 'The turn failed.'
      when 'cancelled' then 'The turn was cancelled.'
    end,
    format('Steps: %s. Tokens: %s input, %s output.', v_turn.steps, v_turn.input_tokens, v_turn.output_tokens),
    'Error: ' || v_turn.error
  ), p_turn_id, null)::yoke_private.finding;
end $$;
--! EndIncluded explain/explain_turn.sql
--! Included explain/turn_explain.sql
create or replace function yoke.turn_explain(tenant_id text, message_id uuid)
returns table (agent text, at timestamptz, event text, detail text, actor_id uuid, turn_id uuid, subject_id uuid)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_message yoke.messages := yoke_private.find_message(tenant_id, message_id);
begin
  -- A reply's deliveries are told with its turn.
  return query select null, f.at, f.event, f.detail, null::uuid, f.turn_id, f.message_id
    from yoke_private.explain_deliveries(v_message) f where v_message.turn_id is null;
  return query
    select coalesce(sub.name, i.name), f.at, f.event, f.detail, coalesce(sub.actor_id, j.actor_id), f.turn_id,
      f.message_id
    from yoke_private.joins j join yoke.actor_instances i on i.actor_id = j.actor_id,
      yoke_private.explain_join(v_message, j) with ordinality f
      -- The lines of a sub-agent's turn bear its own name.
      left join lateral (
        select s.name, s.actor_id
        from yoke_private.delegations d, yoke_private.join_by_id(d.child_join_id) c, yoke.actor_instances s
        where d.child_turn_id = f.turn_id and s.actor_id = c.actor_id limit 1
      ) sub on true
    where j.id = any (array(
      select c.join_id from yoke.conversations c where c.id = v_message.conversation_id
      union all
      select t.id from yoke_private.joins t
      where coalesce(t.branch_id, t.forum_id) = coalesce(v_message.branch_id, v_message.conversation_id)
    ))
    order by i.name, j.id, f.ordinality;
  if not found then
    return query
      select null, v_message.created_at, 'no_agent', 'No agent was in the forum.', null::uuid, null::uuid, message_id;
  end if;
end $$;

comment on function yoke.turn_explain is
  'Tells why a message got its answer or got none, a line for each thing that each agent did: its gate, steps, tools, '
  'approvals, tokens, replies and deliveries.';
call yoke_private.allow('app', 'yoke.turn_explain');
call yoke_private.pin_plans('yoke.turn_explain');
--! EndIncluded explain/turn_explain.sql
--! Included attachments/check_attachments.sql
-- Turns a list of {blobId, to, caption} into media parts that keep their `to`. The locks keep an erasure from deleting
-- a blob that is about to be used.
create or replace function yoke_private.check_attachments(p_tenant_id text, p_attachments jsonb) returns jsonb
language plpgsql as $$
declare
  v_count integer := jsonb_array_length(yoke_private.check_type('attachments', p_attachments, 'array'));
  v_path text;
  v_given jsonb;
  v_part jsonb;
  v_kind text;
  v_parts jsonb := '[]';
begin
  if v_count > 100 then
    raise exception 'attachments holds % files; the limit is 100', v_count using errcode = 'YK413';
  end if;
  perform yoke_private.check_object('attachments', jsonb_build_object('attachments', p_attachments));
  for i in 0 .. v_count - 1 loop
    v_path := format('attachments[%s]', i);
    v_given := yoke_private.check_type(v_path, p_attachments -> i, 'object');
    if v_given -> 'to' not in ('"model"', '"forum"') then
      raise exception '%.to must be model or forum', v_path using errcode = 'YK400';
    end if;
    v_part := yoke_private.normalise_part(v_path, v_given - 'providerData' || '{"type": "file"}');
    select substring(lower(b.mime_type) from '^(image|audio|video)/') into v_kind from yoke.blobs b
    where b.id = (v_part ->> 'blobId')::uuid and b.tenant_id = p_tenant_id for key share;
    if not found then
      raise exception '%.blobId: blob % was not found', v_path, v_part ->> 'blobId' using errcode = 'YK404';
    end if;
    v_parts := v_parts || (
      v_part || jsonb_build_object('type', coalesce(v_kind, 'file'), 'to', coalesce(v_given ->> 'to', 'model'))
    );
  end loop;
  return v_parts;
end $$;
--! EndIncluded attachments/check_attachments.sql
--! Included attachments/upload_begin.sql
-- Notes where a worker is about to write a file for a call, so that the bytes are found however the call ends.
-- False if the call is no longer that worker's.
create or replace function yoke_private.upload_begin(p_call_id uuid, p_fence integer, p_storage_key text)
returns boolean
language plpgsql set lock_timeout = '1s' as $$
begin
  update yoke_private.tool_calls c set uploads = array_append(c.uploads, p_storage_key)
  where c.id = p_call_id and c.status = 'running' and c.fence = p_fence;
  return found;
end $$;

call yoke_private.pin_plans('yoke_private.upload_begin');
--! EndIncluded attachments/upload_begin.sql
--! Included attachments/uploads_discard.sql
-- Has workers remove the bytes of those uploads of a call that have not become blobs.
create or replace function yoke_private.uploads_discard(p_call yoke_private.tool_calls) returns void
language plpgsql as $$
begin
  insert into yoke_private.blob_trash (path)
  select yoke.blob_path(p_call.tenant_id, u.storage_key) from unnest(p_call.uploads) u (storage_key)
  -- `offset 0` makes it one probe for each upload.
  where not exists (
    select from yoke.blobs b where b.storage_key = u.storage_key and b.tenant_id = p_call.tenant_id offset 0
  )
  on conflict do nothing;
  if found then
    perform yoke_private.wake('trash');
  end if;
end $$;
--! EndIncluded attachments/uploads_discard.sql
--! Included attachments/result_attach.sql
-- Adds a call's attachments to the message of its result: first those for the model, then those for the forum, which
-- the trace counts. One that has an `upload` in place of a blobId becomes a blob now. Other uploads are discarded.
create or replace function yoke_private.result_attach(
  p_result yoke_private.new_message, p_call yoke_private.tool_calls, p_attachments jsonb
) returns yoke_private.new_message
language plpgsql as $$
declare
  v_parts jsonb;
  v_for_forum jsonb;
begin
  -- 1. Settle the uploads.
  if p_call.uploads is not null then
    for i in 0 .. coalesce(jsonb_array_length(p_attachments), 0) - 1 loop
      continue when not p_attachments -> i ? 'upload';
      p_attachments[i]['blobId'] := (
        select to_jsonb(b.id)
        from jsonb_to_record(p_attachments -> i -> 'upload') u (
          "mimeType" text, "sizeBytes" bigint, sha256 text, "storageKey" text, filename text,
          width integer, height integer
        ), yoke.blob_register(
          p_call.tenant_id, u."mimeType", u."sizeBytes", u.sha256, u."storageKey", u.filename, u.width, u.height
        ) b
      );
    end loop;
    perform yoke_private.uploads_discard(p_call);
    update yoke_private.tool_calls c set uploads = null where c.id = p_call.id;
  end if;

  -- 2. Add the parts.
  v_parts := yoke_private.check_attachments(p_call.tenant_id, coalesce(p_attachments, '[]'));
  v_for_forum := jsonb_path_query_array(v_parts, '$[*] ? (@.to == "forum")');
  p_result.body := yoke_private.normalise_body(jsonb_build_object(
    'parts', (p_result.body -> 'parts') || jsonb_path_query_array(v_parts, '$[*] ? (@.to == "model")') || v_for_forum
  ));

  -- 3. Egress goes by the setting under which the call was made.
  if v_for_forum <> '[]' then
    p_result.trace := coalesce(p_result.trace, '{}') || jsonb_strip_nulls(jsonb_build_object(
      'forumFiles', jsonb_array_length(v_for_forum),
      'forward', (select m.trace -> 'forward' from yoke_private.message_by_id(p_call.message_id) m)
    ));
  end if;
  return p_result;
end $$;
--! EndIncluded attachments/result_attach.sql
--! Included attachments/forum_files.sql
-- The parts of a tool's result that may leave its monologue. Null if none.
create or replace function yoke_private.forum_files(p_result yoke.messages) returns jsonb
language plpgsql immutable as $$
begin
  if p_result.trace -> 'forumFiles' is null or p_result.trace ->> 'forward' = 'none' then
    return null;
  end if;
  return nullif(
    jsonb_path_query_array(p_result.body, '$.parts[last + 1 - $forumFiles to last] ? (exists(@.blobId))', p_result.trace),
    '[]'
  );
end $$;
--! EndIncluded attachments/forum_files.sql
--! Included attachments/forum_files_enqueue.sql
-- Hands egress those of these results that have files for the forum. Their turns are live.
create or replace function yoke_private.forum_files_enqueue(p_results yoke.messages[]) returns void
language plpgsql as $$
begin
  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, turn_id)
  select 'egress', m.tenant_id, t.join_id, m.id, m.turn_id
  from generate_subscripts(p_results, 1) i, lateral (select (p_results[i]).*) m,
    yoke_private.live_turn_by_id(m.turn_id) t
  where yoke_private.forum_files(p_results[i]) is not null
  order by i;
  if found then
    perform yoke_private.wake('egress');
  end if;
end $$;
--! EndIncluded attachments/forum_files_enqueue.sql
--! Included attachments/tool_attach.sql
create or replace function yoke.tool_attach(tenant_id text, call_id uuid, attachments jsonb) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  if not exists (select from yoke_private.tool_calls c where c.id = call_id and c.tenant_id = tenant_id) then
    raise exception 'tool call % was not found', call_id using errcode = 'YK404';
  elsif current_setting('yoke.running_call', true) is distinct from call_id::text then
    raise exception 'only the function of a SQL tool can attach files to call %: an external tool uses tool_complete',
      call_id using errcode = 'YK409';
  end if;
  -- They wait in a setting, because writing to the call's row would lock it before its monologue.
  perform set_config('yoke.attachments', (
    coalesce(nullif(current_setting('yoke.attachments', true), ''), '[]')::jsonb
      || yoke_private.check_attachments(tenant_id, attachments)
  )::text, true);
end $$;

comment on function yoke.tool_attach is
  'Adds files to the result of the SQL tool that calls it. attachments is as in tool_complete.';
call yoke_private.allow('app', 'yoke.tool_attach');
call yoke_private.pin_plans('yoke.tool_attach');
--! EndIncluded attachments/tool_attach.sql
--! Included attachments/explain_files.sql
-- What became of the files that a tool attached for the forum.
create or replace function yoke_private.explain_files(p_result yoke.messages, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_copy yoke.messages;
begin
  select * into v_copy from yoke.messages m
  where m.source_message_id = p_result.id and m.conversation_id = p_join.forum_id;
  if found then
    return next (v_copy.created_at, 'files', format(
      'A tool''s files are in the forum at seq %s%s.', v_copy.seq,
      case when v_copy.erased_at is not null then ', and have been erased' end
    ), v_copy.turn_id, v_copy.id)::yoke_private.finding;
    return query select * from yoke_private.explain_deliveries(v_copy);
    return;
  end if;
  return query select * from yoke_private.explain_outbox('egress', p_join.id, p_result.id);
  if not found then
    return query select p_result.created_at, 'withheld', 'A tool''s files were kept from the forum, because ' || case
      when p_result.trace ->> 'withheld' = 'paused' then 'the agent was paused.'
      when p_result.trace ->> 'withheld' = 'left' then 'the agent left.'
      when p_result.trace ? 'withheld' then 'the turn was cancelled.'
      when p_result.trace ->> 'forward' = 'none' then 'forward is "none".'
      when p_result.erased_at is not null then 'its result was erased.'
      else 'their copy was given up with set_aside_discard.'
    end, p_result.turn_id, p_result.id;
  end if;
end $$;
--! EndIncluded attachments/explain_files.sql
--! Included delegations/table_rules.sql
-- Before the turns, while all that a result needs is still there.
call yoke_private.declare_table(
  'yoke_private.delegations', p_position => 100,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    -- A parent that stays has been locked too, and is told.
    declare
      v_results jsonb;
    begin
      with gone as (
        delete from yoke_private.delegations d where d.child_id = any (scope.forum_ids) returning d.*
      )
      select jsonb_agg(jsonb_build_object(
        'callId', d.call_id, 'isError', true,
        'output', 'The agent''s conversation was deleted before it answered. What it had done may have taken effect.'
      )) into v_results
      from gone d where d.is_open and d.parent_id not in (select unnest(scope.forum_ids));
      perform yoke_private.calls_finish(v_results);
    end;
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.due_delegations',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
--! EndIncluded delegations/table_rules.sql
--! Included delegations/sub_agent_open.sql
-- Puts a task into a new child and gives it to an agent, whose turn is then queued. The task mirrors the step that set
-- it, so that erasing the step erases it too.
create or replace function yoke_private.sub_agent_open(
  p_child yoke.conversations, p_agent_name text, p_task text, p_step_id uuid, p_requester_id uuid,
  out join_id uuid, out turn_id uuid
)
language plpgsql as $$
declare
  v_task yoke.messages;
  v_stint yoke.participants;
  v_join yoke_private.joins;
begin
  v_task := (yoke_private.append(array[yoke_private.new_message(
    p_child.tenant_id, p_child.id, yoke_private.text_body(p_task, 'markdown'), p_in_monologue => false,
    p_relations => jsonb_build_array(jsonb_build_object('relationType', 'mirror', 'targetMessageId', p_step_id))
  )]))[1];

  insert into yoke.participants as p (tenant_id, conversation_id, actor_id)
  values (p_child.tenant_id, p_child.id, yoke_private.agent_by_name(p_child.tenant_id, p_agent_name))
  returning p.* into v_stint;
  v_join := yoke_private.join_create(v_stint, null, 'active');
  perform yoke_private.stint_point_to(v_join);
  perform yoke_private.emit(p_child.tenant_id, p_child.id, 'agent.forum.joined', yoke_private.join_payload(v_join));

  -- Copied here and not by ingestion, so that there is never a child without a turn.
  join_id := v_join.id;
  turn_id := (yoke_private.append(array[yoke_private.new_message(
    p_child.tenant_id, v_join.monologue_id,
    v_task.body || jsonb_build_object(
      'meta', jsonb_build_object('sourceConversationId', p_child.id, 'sourceMessageId', v_task.id)
    ),
    p_in_monologue => true, p_source_id => v_task.id, p_gate => 'answer',
    p_trace => jsonb_strip_nulls(jsonb_build_object('note', 'task', 'requesterId', p_requester_id))
  )]))[1].turn_id;
end $$;
--! EndIncluded delegations/sub_agent_open.sql
--! Included delegations/start_agent.sql
-- Starts a call of ask_NAME. The limit on a whole tree stops agents that ask each other from multiplying.
create or replace function yoke_private.start_agent(p_call yoke_private.tool_calls, p_input jsonb) returns void
language plpgsql as $$
declare
  v_most constant integer := 200;
  v_parent yoke.conversations := (
    select c from yoke_private.join_by_id(p_call.join_id) j, yoke_private.conversation_by_id(j.forum_id) c
  );
  v_above yoke_private.delegations := (select d from yoke_private.delegations d where d.child_turn_id = p_call.turn_id);
  v_origin_turn_id uuid := coalesce(v_above.origin_turn_id, p_call.turn_id);
  v_origin_id uuid := coalesce(v_above.origin_id, v_parent.id);
  v_is_full boolean := (
    select count(*) >= v_most from yoke_private.delegations d where d.origin_turn_id = v_origin_turn_id
  );
  v_child yoke.conversations;
begin
  if not v_is_full then
    v_child := yoke_private.child_insert(
      v_parent, null, jsonb_build_object('callId', p_call.id, 'parentTurnId', p_call.turn_id)
    );
  end if;
  if v_child.id is null then
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', p_call.id, 'isError', true,
      'output', format('The agent was not asked, because %s. Do the task yourself.', case
        when v_is_full then format('%s agents have been asked for this request, which is the limit', v_most)
        else 'agents may ask each other at most 3 deep'
      end)
    )));
    return;
  end if;

  insert into yoke_private.delegations (
    call_id, tenant_id, parent_id, child_id, child_join_id, child_turn_id, origin_turn_id, origin_id
  )
  select p_call.id, p_call.tenant_id, v_parent.id, v_child.id, opened.join_id, opened.turn_id, v_origin_turn_id,
    v_origin_id
  from yoke_private.sub_agent_open(
    v_child, substr(p_call.name, length('ask_') + 1), p_input ->> 'task', p_call.message_id,
    case when yoke_private.is_active(p_call.tenant_id, v_origin_id, p_call.requester_actor_id)
      then p_call.requester_actor_id
    end
  ) opened;
end $$;
--! EndIncluded delegations/start_agent.sql
--! Included delegations/delegation_result.sql
-- What a parent is told of its child's turn, which has ended. Text counts only if egress has forwarded it. The cause of
-- a failure stays in yoke.turns, since the parent might repeat it to a forum.
create or replace function yoke_private.delegation_result(p_delegation yoke_private.delegations) returns jsonb
language plpgsql stable as $$
declare
  v_status text := (select t.status from yoke_private.ended_turns t where t.id = p_delegation.child_turn_id);
  v_value jsonb;
  v_source_id uuid;
begin
  if v_status <> 'done' then
    return jsonb_build_object('isError', true, 'output', format(
      'The agent %s before it answered. What it had done may have taken effect.',
      case v_status when 'failed' then 'failed' else 'was cancelled' end
    ));
  end if;

  select o.value, o.message_id into v_value, v_source_id
  from yoke_private.outputs o where o.turn_id = p_delegation.child_turn_id;
  if not found then
    select to_jsonb(said.text), m.id into v_value, v_source_id
    from yoke.messages m, lateral (
      select string_agg(p.part ->> 'text', E'\n\n' order by p.position)
      from jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position) where p.part ->> 'type' = 'text'
    ) said (text)
    where m.conversation_id = p_delegation.child_id and m.turn_id = p_delegation.child_turn_id
      and (said.text is not null or m.erased_at is not null)
    order by m.seq desc limit 1;
  end if;

  return case
    when v_source_id is null
      then jsonb_build_object('isError', false, 'output', 'The agent finished without an answer.')
    when v_value is null
      then jsonb_build_object('isError', true, 'output', 'The agent''s answer has been erased.')
    -- A message's limit, less room for what goes around a result.
    when octet_length(v_value::text) > 1048576 - 1024
      then jsonb_build_object('isError', true, 'output', 'The agent''s answer is too long to be passed on.')
    else jsonb_build_object('isError', false, 'output', v_value, 'quotes', array[v_source_id])
  end;
end $$;
--! EndIncluded delegations/delegation_result.sql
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
      select from yoke_private.outbox o
      where o.stage collate "C" = 'egress' and o.tenant_id = p_delegation.tenant_id
        and o.turn_id = p_delegation.child_turn_id and o.message_id is not null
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
--! Included delegations/delegation_settle.sql
-- Does delegation_end now if it can, and otherwise leaves it to the `delegations` task and returns false. It needs both
-- the parent and the child, and its caller holds either one, so to take part in no deadlock it hardly waits.
create or replace function yoke_private.delegation_settle(p_call_id uuid, p_due_since timestamptz default null)
returns boolean
language plpgsql set lock_timeout = '10ms' as $$
declare
  v_delegation yoke_private.delegations;
  v_error text;
begin
  select * into v_delegation from yoke_private.delegations d where d.call_id = p_call_id;
  if v_delegation.is_open is not true then
    return true;
  end if;
  begin
    perform yoke_private.delegation_end(v_delegation);
    return true;
  exception
    when lock_not_available then
      null;
    when others then
      v_error := sqlerrm;
  end;

  insert into yoke_private.due_delegations (tenant_id, call_id, error, retry_at, created_at)
  select d.tenant_id, d.call_id, v_error,
    yoke_private.clock() + case when v_error is null then interval '0' else interval '5 seconds' end,
    coalesce(p_due_since, yoke_private.clock())
  from yoke_private.delegations d where d.call_id = p_call_id;
  if p_due_since is null then
    perform yoke_private.wake('delegations');
  end if;
  return false;
end $$;

call yoke_private.pin_plans('yoke_private.delegation_settle');
--! EndIncluded delegations/delegation_settle.sql
--! Included delegations/delegations_follow_call.sql
-- Whatever finishes a call of ask_NAME, such as the cancelling of its turn, stops the sub-agent too.
create or replace function yoke_private.delegations_follow_call() returns trigger
language plpgsql as $$
begin
  perform yoke_private.delegation_settle(new.id);
  return null;
end $$;

create or replace trigger delegations_follow_call after update of status on yoke_private.tool_calls
for each row when (new.kind = 'agent' and new.status = 'done')
execute function yoke_private.delegations_follow_call();
--! EndIncluded delegations/delegations_follow_call.sql
--! Included delegations/delegations_retry.sql
-- Tries again to end a few of the delegations that are due, and says how many it tried and how many it ended.
create or replace function yoke_private.delegations_retry(out tried integer, out ended integer)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due yoke_private.due_delegations;
begin
  select 0, 0 into tried, ended;
  for v_due in
    delete from yoke_private.due_delegations q where q.id = any (array(
      select q.id from yoke_private.due_delegations q,
        -- A deletion takes the delegation first, so this keeps one from starting and passes over one that has.
        lateral (select from yoke_private.delegations d where d.call_id = q.call_id for key share skip locked) d
      where q.retry_at <= yoke_private.now()
      order by q.retry_at limit 10 for update of q skip locked
    ))
    returning q.*
  loop
    tried := tried + 1;
    ended := ended + yoke_private.delegation_settle(v_due.call_id, v_due.created_at)::integer;
  end loop;
end $$;

call yoke_private.pin_plans('yoke_private.delegations_retry');
--! EndIncluded delegations/delegations_retry.sql
--! Included delegations/is_due_delegations.sql
create or replace function yoke_private.is_due_delegations(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.due_delegations q where q.retry_at <= yoke_private.now());
end $$;
--! EndIncluded delegations/is_due_delegations.sql
--! Included delegations/explain_delegations.sql
-- The sub-agents that one step asked, each followed by its own turn.
create or replace function yoke_private.explain_delegations(p_step_id uuid) returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v record;
begin
  for v in
    select c.id, c.name, c.turn_id, c.started_at, d.child_id, d.child_turn_id, j as child_join
    -- `offset 0` finds the step's calls first, where the order would walk every call by id.
    from (select * from yoke_private.tool_calls c where c.message_id = p_step_id and c.kind = 'agent' offset 0) c
      join yoke_private.delegations d on d.call_id = c.id, yoke_private.join_by_id(d.child_join_id) j
    order by c.id
  loop
    return next (
      v.started_at, 'delegated', format('%s gave its task to a sub-agent, in conversation %s.', v.name, v.child_id),
      v.turn_id, v.child_id
    )::yoke_private.finding;
    return query select * from yoke_private.explain_turn(v.child_turn_id, v.child_join);
    return query
      select q.created_at, 'queued', coalesce(
        'Ending the sub-agent''s work failed, and will be tried again: ' || q.error,
        'Ending the sub-agent''s work waits for a transaction that holds one of the two conversations.'
      ), v.turn_id, v.child_id
      from yoke_private.due_delegations q where q.call_id = v.id limit 1;
  end loop;
end $$;
--! EndIncluded delegations/explain_delegations.sql
--! Included subscriptions/fan_out.sql
-- Queues each new event for the subscriptions that want it, in the transaction that wrote it.
create or replace function yoke_private.fan_out() returns trigger
language plpgsql as $$
begin
  if not exists (select from yoke_private.subscriptions) then
    return null;
  end if;
  with wanted as (
    select s.id as subscription_id, s.kind, e.tenant_id, e.conversation_id, e.event
    from (select e.*, row(e.*)::yoke.stream as event, row_number() over () as ordinal from events e) e
    join yoke_private.subscriptions s
      on coalesce(s.only_conversation_id::text, s.only_tenant_id, '')
        = any (array[e.conversation_id::text, e.tenant_id, ''])
      and (s.types is null or e.type = any (s.types))
      and e.tenant_id = coalesce(s.only_tenant_id, e.tenant_id)
      and e.conversation_id = coalesce(s.only_conversation_id, e.conversation_id)
    where case
      when s.kind <> 'replies' then
        s.include_monologues
        or (select c.join_id is null and c.parent_id is null from yoke.conversations c where c.id = e.conversation_id)
      when s.name = (
        select t.bridge from yoke_private.bridge_threads t where t.conversation_id = e.conversation_id
      ) then (
        select m.branch_id is null and (
          select a.is_agent from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id)
        )
        from yoke.messages m where m.id = e.id
      )
    end
    order by e.ordinal
  ), unpulled as (
    insert into yoke_private.unpulled_events (subscription_id, tenant_id, conversation_id, event)
    select w.subscription_id, w.tenant_id, w.conversation_id, w.event from wanted w where w.kind = 'pull'
  )
  insert into yoke_private.deliveries (subscription_id, tenant_id, conversation_id, message_id, event)
  select w.subscription_id, w.tenant_id, w.conversation_id,
    case (w.event).type
      when 'conversation.message.posted' then (w.event).id
      when 'conversation.message.erased' then ((w.event).payload ->> 'messageId')::uuid
    end, w.event
  from wanted w where w.kind <> 'pull';
  if found then
    perform yoke_private.wake('delivery');
  end if;
  return null;
end $$;

create or replace trigger fan_out after insert on yoke.stream referencing new table as events
for each statement execute function yoke_private.fan_out();
--! EndIncluded subscriptions/fan_out.sql
--! Included subscriptions/subscribe.sql
-- Creates a subscription, or replaces the filters of the one of this name. What is already queued stays.
create or replace function yoke_private.subscribe(
  p_name text, p_kind text, p_types text[], p_tenant_id text, p_conversation_id uuid, p_include_monologues boolean
) returns void
language plpgsql as $$
declare
  v_known constant text[] := array[
    'conversation.message.posted', 'conversation.message.erased', 'conversation.copy.discarded', 'agent.forum.joined',
    'agent.monologue.compacted', 'agent.turn.completed', 'agent.turn.failed', 'agent.turn.cancelled',
    'agent.turn.delayed', 'agent.tool.requested', 'agent.approval.requested',
    'agent.reply.held', 'agent.reply.released', 'agent.reply.discarded'
  ];
begin
  if p_types = '{}' or not p_types <@ v_known then
    raise exception 'types is %; it must be null or list some of %', p_types, array_to_string(v_known, ', ')
      using errcode = 'YK400';
  end if;
  if p_conversation_id is not null then
    -- Naming a monologue or a child is asking for it.
    select coalesce(c.join_id, c.parent_id) is not null into p_include_monologues
    from yoke_private.find_conversation(yoke_private.check_name('tenant_id', p_tenant_id), p_conversation_id) c;
  end if;
  insert into yoke_private.subscriptions as s (
    name, kind, types, only_tenant_id, only_conversation_id, include_monologues
  )
  values (
    yoke_private.check_name('name', p_name), p_kind, p_types,
    case when p_tenant_id is not null then yoke_private.check_name('tenant_id', p_tenant_id) end,
    p_conversation_id, coalesce(p_include_monologues, false)
  )
  on conflict (name) do update set
    kind = excluded.kind, types = excluded.types, only_tenant_id = excluded.only_tenant_id,
    only_conversation_id = excluded.only_conversation_id, include_monologues = excluded.include_monologues
  where (s.kind = 'pull') = (excluded.kind = 'pull');
  if not found then
    raise exception 'a bridge and a pulled subscription cannot share the name %', quote_literal(p_name)
      using errcode = 'YK409';
  end if;
end $$;
--! EndIncluded subscriptions/subscribe.sql
--! Included deliveries/delivery_content.sql
-- What a bridge is given. It is read for each attempt, so a message that was erased meanwhile has no text.
create or replace function yoke_private.delivery_content(p_delivery yoke_private.deliveries) returns jsonb
language plpgsql stable as $$
begin
  return jsonb_build_object(
    'id', p_delivery.id, 'tenantId', p_delivery.tenant_id, 'conversationId', p_delivery.conversation_id,
    'thread', (
      select t.external_id from yoke_private.bridge_threads t where t.conversation_id = p_delivery.conversation_id
    ),
    'event', jsonb_build_object(
      'id', (p_delivery.event).id, 'type', (p_delivery.event).type, 'payload', (p_delivery.event).payload,
      'createdAt', to_char((p_delivery.event).created_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
    ),
    'message', (
      select jsonb_build_object(
        'id', m.id, 'seq', m.seq, 'type', m.type, 'branchId', m.branch_id, 'turnId', m.turn_id,
        'erased', m.erased_at is not null,
        'parts', (
          select coalesce(jsonb_agg(p.part - 'providerData' order by p.position), '[]')
          from jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
          -- A bridge that asks for monologues still gets no step that a review has stopped or changed.
          where not yoke_private.is_stopped(m.trace) and m.trace -> 'sentText' is null
        ),
        'author', (
          select jsonb_build_object('id', a.id, 'key', a.key, 'name', a.metadata ->> 'name', 'isAgent', a.is_agent)
          from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id)
        ),
        'relations', array(
          select jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id)
          from yoke.message_relations r where r.message_id = m.id order by r.id
        )
      )
      from yoke.messages m where m.id = p_delivery.message_id
    )
  );
end $$;
--! EndIncluded deliveries/delivery_content.sql
--! Included workers/pending_work.sql
create or replace view yoke_private.pending_work as
select o.tenant_id, o.stage, o.created_at, o.error is not null as set_aside from yoke_private.outbox o
union all
select t.tenant_id, 'processor', t.created_at, false from yoke_private.live_turns t where t.status <> 'waiting'
union all
select q.tenant_id, 'delegations', q.created_at, q.error is not null from yoke_private.due_delegations q
union all
select e.tenant_id, 'subscription:' || s.name, (e.event).created_at, false
from yoke_private.unpulled_events e join yoke_private.subscriptions s on s.id = e.subscription_id
union all
select d.tenant_id, 'delivery:' || s.name, d.queued_at, d.failures > 0
from yoke_private.deliveries d join yoke_private.subscriptions s on s.id = d.subscription_id
where d.finished_at is null;
--! EndIncluded workers/pending_work.sql
--! Included workers/worker_heartbeat.sql
-- Says that a worker lives, recovers from those that do not, and polls. p_worker describes the worker, with the
-- `tasks` it runs and the `turns` it holds. `lost` lists those turns that were cancelled or taken from it.
create or replace function yoke_private.worker_heartbeat(
  p_worker jsonb, out due text[], out lost jsonb, out migration text, out epoch text
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_worker yoke_private.workers;
begin
  -- Nothing here is missed if a crash loses it.
  perform set_config('synchronous_commit', 'off', true);
  perform yoke_private.clock_follow((p_worker ->> 'id')::uuid);
  insert into yoke_private.workers as w (
    id, job_pool, hostname, pid, concurrency, listening, has_listened, steady_since, profile, agents, only_tenant_id,
    is_stalled, reviewed_agents
  )
  select p.id, p."jobPool", p.hostname, p.pid, p.concurrency, p.listening, p.listening,
    case when p."afterGap" then yoke_private.now() else '-infinity' end,
    coalesce(p.profile, ''), coalesce(p.agents, '{}'), p."onlyTenantId", p."isStalled" is true,
    coalesce(p."reviewedAgents", '{}')
  from jsonb_to_record(p_worker) p (
    id uuid, "jobPool" text, hostname text, pid integer, concurrency integer, listening boolean, "afterGap" boolean,
    profile text, agents jsonb, "onlyTenantId" text, "isStalled" boolean, "reviewedAgents" text[]
  )
  on conflict (id) do update set
    seen_at = yoke_private.now(), job_pool = excluded.job_pool, listening = excluded.listening,
    has_listened = w.has_listened or excluded.listening, is_stalled = excluded.is_stalled,
    -- A heartbeat that was held up on its way does not know that it comes after a gap.
    steady_since = case
      when w.seen_at < yoke_private.now() - interval '3 seconds' then yoke_private.now()
      else greatest(w.steady_since, excluded.steady_since)
    end
  returning w.* into v_worker;

  -- With nobody to take over, it may as well keep what it has done.
  if v_worker.is_stalled then
    perform yoke_private.work_surrender(v_worker.id) where exists (
      select from yoke_private.workers w
      where not w.is_stalled and w.seen_at > yoke_private.now() - interval '3 seconds'
    );
  end if;

  select coalesce(jsonb_agg(held), '[]') into lost from jsonb_array_elements(p_worker -> 'turns') held
  where (held -> 'fence')::integer
    is distinct from (select t.fence from yoke_private.live_turns t where t.id = (held ->> 'turnId')::uuid);

  perform yoke_private.workers_reap(greatest(v_worker.steady_since, yoke_private.up_since()));
  perform yoke_private.turns_recover(
    v_worker.id, array(select (held ->> 'turnId')::uuid from jsonb_array_elements(p_worker -> 'turns') held)
  );
  perform yoke_private.jobs_recover(v_worker.job_pool, p_worker -> 'tasks');
  due := yoke_private.due_tasks(v_worker.id);
  migration := (select max(m.name) from yoke.migrations m);
  epoch := yoke_private.epoch();
end $$;

call yoke_private.pin_plans('yoke_private.worker_heartbeat');
--! EndIncluded workers/worker_heartbeat.sql
--! Included deploys/decline_verdicts.sql
-- What is to be done about each declined turn, if anything.
create or replace view yoke_private.decline_verdicts as
select d.turn_id, t.monologue_id, d.cause, d.notice, case
  -- It may be declined once more, and then adds to this row.
  when t.fence = d.fence + 1 then null
  when t.fence is distinct from d.fence then 'forget'
  when exists (select from yoke_private.tools_for(d.tenant_id) supplied where supplied.name = any (d.tools))
    then 'forget'
  when d.agent_version <> (
    select i.version from yoke_private.join_by_id(d.join_id) j join yoke.actor_instances i on i.actor_id = j.actor_id
  ) then 'forget'
  -- With no worker at all, or with one that has yet to try, the turn waits without limit.
  when fleet.profiles is null or not fleet.profiles <@ d.profiles then
    case when d.unknown_since is not null then 'offer' end
  when d.defers then 'forget'
  when d.unknown_since is null then 'park'
  when greatest(d.unknown_since, fleet.up_since) <= yoke_private.now() - interval '15 minutes' then 'fail'
end as verdict
from yoke_private.declined_turns d
left join yoke_private.live_turn_by_id(d.turn_id) t on true
cross join lateral (
  select array_agg(distinct w.profile) as profiles, min(w.started_at) as up_since from yoke_private.workers w
  where coalesce(w.only_tenant_id, d.tenant_id) = d.tenant_id
) fleet;
--! EndIncluded deploys/decline_verdicts.sql
--! Included deploys/apply_decline.sql
-- Hands back turns that their worker cannot run, as if it had never claimed them, and keeps them from its like.
create or replace function yoke_private.apply_decline(p_changes jsonb) returns void
language plpgsql as $$
declare
  v record;
begin
  for v in
    select c.*, t.tenant_id, t.join_id, t.fence, d.version as current_version,
      (select i.version from yoke.actor_instances i where i.actor_id = j.actor_id) as agent_version,
      array(select w.profile from yoke_private.workers w where w.id = t.worker_id) as profiles
    from jsonb_populate_recordset(null::yoke_private.decline_change, p_changes) c,
      yoke_private.live_turn_by_id(c."turnId") t, yoke_private.join_by_id(t.join_id) j,
      yoke_private.definition_version(j.actor_id) d
  loop
    -- The claim marked these as started, but a worker declines only while it runs none.
    update yoke_private.tool_calls c set
      status = 'ready', attempts = c.attempts - 1, started_at = case when c.attempts > 1 then c.started_at end
    where c.turn_id = v."turnId" and c.status = 'running' and c.kind in ('worker', 'sql');
    update yoke_private.live_turns t set started_at = null
    where t.id = v."turnId" and t.steps = 0 and t.started_at = t.claimed_at;
    perform yoke_private.turn_release(v."turnId", 'queued');
    -- What was missing may have come since the claim.
    continue when v."definitionVersion" <> v.current_version;

    -- This adds to the row of a decline that came just before the claim, and replaces any other.
    delete from yoke_private.declined_turns d
    where d.turn_id = v."turnId" and (d.fence + 1 <> v.fence or d.agent_version <> v.agent_version);
    insert into yoke_private.declined_turns as d (
      turn_id, tenant_id, join_id, fence, profiles, agent_version, tools, defers, cause, notice
    ) values (
      v."turnId", v.tenant_id, v.join_id, v.fence + 1, v.profiles, v.agent_version, array_remove(array[v.tool], null),
      v.defers is true, coalesce(left(v.cause, 1000), ''), v.notice
    )
    on conflict (turn_id, tenant_id) do update set
      fence = excluded.fence, profiles = d.profiles || excluded.profiles, tools = d.tools || excluded.tools,
      defers = d.defers and excluded.defers, cause = coalesce(nullif(excluded.cause, ''), d.cause),
      notice = excluded.notice, unknown_since = null;
    perform yoke_private.declined_turn_settle(v."turnId");
  end loop;
end $$;
--! EndIncluded deploys/apply_decline.sql
--! Included drafts/conversation_poll_activity.sql
create or replace function yoke.conversation_poll_activity(watches jsonb)
returns table (
  item integer, last_seq integer, erasures integer, erased_seqs jsonb, viewers_gone jsonb, turns jsonb, drafts jsonb,
  last_message_at text, kept_seq integer, approvals jsonb
)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.forums_watch(array(select (w ->> 'conversationId')::uuid from jsonb_array_elements(watches) w));
  -- One statement, so that a draft is gone only once last_seq covers the message that took its place.
  return query
    select (w.position - 1)::integer, c.last_seq, c.erasures,
      case when c.erasures <> w.erasures or kept.seq is not null then (
        select jsonb_agg(m.seq order by m.seq)
        from yoke.messages m where m.conversation_id = c.id and m.erased_at is not null
      ) end,
      to_jsonb(
        array(select id from unnest(w.viewer_actor_ids) id where not yoke_private.is_active(w.tenant_id, c.id, id))
      ),
      to_jsonb(live.turns),
      (
        -- `offset 0` reads each draft once, and not again for the condition.
        select coalesce(jsonb_object_agg(d.turn_id, d.draft), '{}') from (
          select turn_id, yoke_private.draft_read(w.tenant_id, turn_id::uuid, w.drafts -> turn_id) as draft
          from (select t ->> 'id' from unnest(live.turns) t union select jsonb_object_keys(w.drafts)) ids (turn_id)
          where w.drafts is not null
          offset 0
        ) d
        where d.draft is not null
      ),
      to_json(c.last_message_at) #>> '{}', kept.seq,
      case when exists (
        select from yoke_private.tool_calls asking
        where asking.asks_requester and asking.requester_actor_id = any (w.viewer_actor_ids)
          and asking.decision = 'pending'
      ) then yoke_private.approvals_awaited(c.id, w.viewer_actor_ids) end
    from rows from (jsonb_to_recordset(watches) as (
      "tenantId" text, "conversationId" uuid, "branchId" uuid, "viewerActorIds" uuid[], erasures integer, drafts jsonb,
      "lastSeq" integer, "lastMessageAt" timestamptz
    )) with ordinality w (
      tenant_id, conversation_id, branch_id, viewer_actor_ids, erasures, drafts, last_seq, last_message_at, position
    ),
    -- Each `limit 1` makes a join one lookup by key, and `offset 0` lists the turns once for both their uses.
    lateral (select * from yoke.conversations c where c.id = w.conversation_id and c.tenant_id = w.tenant_id limit 1) c,
    -- Messages that came in the place of lost ones are later than the last that the reader knows.
    lateral (
      select case when w.last_message_at is not null and w.last_message_at is distinct from c.last_message_at then
        nullif(coalesce((
          select m.seq from yoke.messages m
          where m.conversation_id = c.id and m.seq <= w.last_seq and m.created_at <= w.last_message_at
          order by m.seq desc limit 1
        ), 0), w.last_seq)
      end as seq
      offset 0
    ) kept,
    lateral (
      select array(
        select jsonb_strip_nulls(jsonb_build_object(
          'id', t.id, 'participantId', j.forum_participant_id, 'status', t.status,
          'labels', case when t.open_calls > 0 then yoke_private.turn_labels(t.id) end
        ))
        from yoke_private.joins j,
          lateral (select * from yoke_private.live_turns t where t.monologue_id = j.monologue_id limit 1) t
        where coalesce(j.branch_id, j.forum_id) = coalesce(w.branch_id, c.id) and j.forum_id = c.id
          and not t.only_chores
        order by t.id
      ) as turns
      offset 0
    ) live;
end $$;

comment on function yoke.conversation_poll_activity is
  'What the HTTP server''s streams need, for many timelines at once, and a claim on their drafts. '
  'watches is [{tenantId, conversationId, branchId, viewerActorIds, erasures, drafts, lastSeq, lastMessageAt}], and '
  'item counts them from 0. A conversation that is gone gives no row. kept_seq is null unless messages up to lastSeq '
  'have been lost, as in a failover, and is then the last that was not. With drafts null, none is read. '
  'approvals has, for each viewer, the ids of the calls that wait for that person to decide.';
call yoke_private.allow('app', 'yoke.conversation_poll_activity');
call yoke_private.pin_plans('yoke.conversation_poll_activity');
--! EndIncluded drafts/conversation_poll_activity.sql
--! Included drafts/draft_read.sql
-- What viewers may see of a turn's draft: {id, chunks, text}, or null. p_held is the {id, chunks} that the reader
-- already has, and text is what follows that.
create or replace function yoke_private.draft_read(p_tenant_id text, p_turn_id uuid, p_held jsonb) returns jsonb
language plpgsql stable as $$
declare
  v_draft_id uuid := (
    select c.draft_id from yoke_private.draft_chunks c
    where c.turn_id = p_turn_id and c.position = 0 and c.tenant_id = p_tenant_id and exists (
      select from yoke_private.live_turns t
      where t.id = p_turn_id and t.fence = c.fence and t.steps = c.steps
        and t.worker_id in (select w.id from yoke.workers w)
    )
  );
  v_from integer := case when v_draft_id = (p_held ->> 'id')::uuid then (p_held -> 'chunks')::integer else 0 end;
begin
  -- A review may have been bound since the step began.
  if coalesce(v_draft_id::text, p_held ->> 'id') is not null and exists (select from yoke_private.bound_hooks)
    and yoke_private.reviewers_of(p_turn_id) <> '[]'
  then
    return null;
  end if;
  -- While a finished step is on its way to the forum, its draft stays up and the next step's waits.
  if v_draft_id is distinct from (p_held ->> 'id')::uuid and exists (
    select from yoke_private.outbox o
    where o.stage = 'egress' and o.turn_id = p_turn_id and o.tenant_id = p_tenant_id and o.message_id is not null
  ) then
    return p_held || '{"text": ""}';
  elsif v_draft_id is null then
    return null;
  end if;
  return (
    select jsonb_build_object(
      'id', v_draft_id, 'chunks', v_from + count(*), 'text', coalesce(string_agg(c.text, '' order by c.position), '')
    )
    from yoke_private.draft_chunks c where c.turn_id = p_turn_id and c.position >= v_from
  );
end $$;
--! EndIncluded drafts/draft_read.sql
--! Included erasure/conversation_delete.sql
create or replace function yoke.conversation_delete(tenant_id text, conversation_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  if (yoke_private.find_conversation(tenant_id, conversation_id)).join_id is not null then
    raise exception 'conversation % is a monologue: it is deleted with its forum', conversation_id
      using errcode = 'YK400';
  end if;
  perform yoke_private.removal_run('yoke_private.forums_delete_attempt', tenant_id, array[conversation_id]);
end $$;

comment on function yoke.conversation_delete is
  'Deletes a forum with its children, monologues, turns, stream rows and the blobs that nothing else uses. '
  'Mirrors of its messages elsewhere become tombstones.';
call yoke_private.allow('app', 'yoke.conversation_delete');
call yoke_private.pin_plans('yoke.conversation_delete');
--! EndIncluded erasure/conversation_delete.sql
--! Included erasure/forums_delete_attempt.sql
-- Deletes forums with their children, and erases the mirrors that others hold of them. Call it through removal_run.
create or replace function yoke_private.forums_delete_attempt(p_tenant_id text, p_forum_ids uuid[], p_forum_wait text)
returns void
language plpgsql as $$
declare
  v_forum_ids uuid[] := yoke_private.with_children(p_forum_ids);
  v_mirror_ids uuid[] := yoke_private.mirrors_of(yoke_private.with_monologues(v_forum_ids));
  -- One of them may be waiting for its child's answer.
  v_parent_ids uuid[] := array(select c.parent_id from yoke.conversations c where c.id = any (p_forum_ids));
  v_ids uuid[];
begin
  perform yoke_private.forums_lock(
    v_forum_ids || v_parent_ids || yoke_private.forums_of(yoke_private.erasure_reach(v_mirror_ids)), p_forum_wait
  );
  -- Another deletion may have come first.
  perform yoke_private.find_conversation(p_tenant_id, id) from unnest(p_forum_ids) id;
  v_forum_ids := yoke_private.children_lock(v_forum_ids);
  v_ids := yoke_private.with_monologues(v_forum_ids);
  -- No more mirrors can be posted from here on.
  perform from yoke.messages m where m.conversation_id = any (v_ids) for update;
  v_mirror_ids := yoke_private.mirrors_of(v_ids);
  if v_mirror_ids <> '{}' then
    perform yoke_private.erase_attempt(p_tenant_id, v_mirror_ids, null);
  end if;
  perform yoke_private.forums_drop(v_forum_ids);
end $$;
--! EndIncluded erasure/forums_delete_attempt.sql
--! Included erasure/tenant_delete_attempt.sql
-- Deletes all that a tenant has. Nothing stops it from getting more meanwhile, so this goes on until it has no forum,
-- and refuses if they keep coming. Call it through removal_run, which gives it ids that it has no use for.
create or replace function yoke_private.tenant_delete_attempt(p_tenant_id text, p_ids uuid[], p_forum_wait text)
returns void
language plpgsql as $$
declare
  v_forum_ids uuid[];
  v_scope yoke_private.removal_scope;
  v_is_clear boolean := false;
begin
  v_scope.tenant_id := p_tenant_id;
  for v_pass in 1 .. 100 loop
    v_forum_ids := array(select c.id from yoke.conversations c where c.tenant_id = p_tenant_id and c.join_id is null);
    if v_forum_ids <> '{}' then
      perform yoke_private.forums_lock(v_forum_ids, case when v_pass = 1 then p_forum_wait end);
      perform yoke_private.forums_drop(yoke_private.children_lock(v_forum_ids));
      v_is_clear := false;
    elsif v_is_clear then
      return;
    else
      perform yoke_private.rules_apply('on_tenant_delete', v_scope);
      perform yoke_private.undeclared_rows_delete(p_tenant_id);
      v_is_clear := true;
    end if;
  end loop;
  raise exception 'tenant % keeps getting new conversations: stop those, and delete it again',
    quote_literal(p_tenant_id) using errcode = 'YK409';
end $$;
--! EndIncluded erasure/tenant_delete_attempt.sql
--! Included erasure/forums_lock.sql
-- Stops all work on those of these forums that still exist, in the order of locks. Each is awaited for p_wait, or with
-- null for the lock_timeout in force.
create or replace function yoke_private.forums_lock(p_forum_ids uuid[], p_wait text) returns void
language plpgsql as $$
declare
  v_usual_wait constant text := current_setting('lock_timeout');
  v_child_ids uuid[];
begin
  perform set_config('lock_timeout', coalesce(p_wait, v_usual_wait), true);
  perform from yoke.conversations c where c.id = any (p_forum_ids) order by c.id for no key update;
  -- Written as well, for the reason that lock_for_change gives.
  update yoke.conversations c set last_seq = c.last_seq where c.id = any (p_forum_ids);
  perform yoke_private.lock_monologue(j.id)
  from (
    -- `offset 0` keeps the order from choosing the index.
    select j.id from (select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids) offset 0) j
    order by j.id
  ) j;
  perform set_config('lock_timeout', v_usual_wait, true);

  -- The sub-agents that work for them stop too. Being found only now, they come out of order.
  v_child_ids := array(
    select d.child_id from yoke_private.delegations d where d.parent_id = any (p_forum_ids) and d.is_open
    except select unnest(p_forum_ids)
  );
  if v_child_ids <> '{}' then
    perform yoke_private.forums_lock(v_child_ids, null);
  end if;
end $$;
--! EndIncluded erasure/forums_lock.sql
--! Included erasure/children_lock.sql
-- Locks the children that these locked conversations have got since they were listed, and returns them all.
create or replace function yoke_private.children_lock(p_locked uuid[]) returns uuid[]
language plpgsql as $$
declare
  v_new uuid[];
begin
  loop
    v_new := array(select unnest(yoke_private.with_children(p_locked)) except select unnest(p_locked));
    exit when v_new = '{}';
    perform yoke_private.forums_lock(v_new, null);
    p_locked := p_locked || v_new;
  end loop;
  return p_locked;
end $$;
--! EndIncluded erasure/children_lock.sql
--! Included erasure/mirrors_of.sql
-- The mirrors, not yet erased, that other conversations hold of these conversations' messages.
create or replace function yoke_private.mirrors_of(p_conversation_ids uuid[]) returns uuid[]
language plpgsql stable as $$
begin
  return array(
    select r.message_id from yoke.message_relations r
    where r.target_message_id = any (array(
      select m.id from yoke.messages m where m.conversation_id = any (p_conversation_ids)
    ))
      and r.relation_type = 'mirror'
      and (
        select m.erased_at is null and m.conversation_id not in (select unnest(p_conversation_ids))
        from yoke.messages m where m.id = r.message_id
      )
  );
end $$;
--! EndIncluded erasure/mirrors_of.sql
--! Included hooks/tables.sql
create table yoke_private.hooks (
  agent text not null, -- a name, or * for all
  kind text not null check (kind in ('prepare', 'review')),
  handler text not null, -- a function's qualified name
  timeout interval,
  primary key (agent, kind)
);
--! EndIncluded hooks/tables.sql
--! Included hooks/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.hooks',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);
--! EndIncluded hooks/table_rules.sql
--! Included hooks/hooks.sql
create or replace view yoke.hooks as
select h.agent, h.kind, h.handler, h.timeout from yoke_private.hooks h;

comment on view yoke.hooks is 'The hooks that hook_define has bound.';
comment on column yoke.hooks.agent is 'An agent''s name, in every tenant, or * for all agents.';
call yoke_private.allow('app', 'yoke.hooks');
--! EndIncluded hooks/hooks.sql
--! Included hooks/bound_hooks.sql
-- Every hook that the database knows of. A review in a running worker's config file has the handler `file`.
-- The hot path asks only whether this view is empty.
create or replace view yoke_private.bound_hooks as
select h.agent, h.kind, h.handler, h.timeout, null as only_tenant_id from yoke_private.hooks h
union all
select unnest(w.reviewed_agents), 'review', 'file', null, w.only_tenant_id
from yoke_private.workers w where w.reviewed_agents <> '{}';
--! EndIncluded hooks/bound_hooks.sql
--! Included hooks/hooks_of.sql
-- The hooks that apply to an agent now, in the order in which they run, or null.
create or replace function yoke_private.hooks_of(p_actor_id uuid) returns jsonb
language plpgsql stable as $$
begin
  return (
    select jsonb_agg(jsonb_build_object(
      'agent', h.agent, 'kind', h.kind, 'handler', h.handler, 'timeoutMs', ceil(extract(epoch from h.timeout) * 1000)
    ) order by h.agent <> '*')
    from (
      select distinct h.agent, h.kind, h.handler, h.timeout from yoke.actor_instances i, yoke_private.bound_hooks h
      where i.actor_id = p_actor_id and h.agent in ('*', i.name)
        and coalesce(h.only_tenant_id, i.tenant_id) = i.tenant_id
    ) h
  );
end $$;
--! EndIncluded hooks/hooks_of.sql
--! Included hooks/reviewers_of.sql
-- The handlers of the reviews that a live turn's step must have been through, as a JSON array.
create or replace function yoke_private.reviewers_of(p_turn_id uuid) returns jsonb
language plpgsql stable as $$
begin
  return coalesce((
    select jsonb_path_query_array(yoke_private.hooks_of(j.actor_id), '$[*] ? (@.kind == "review").handler')
    from yoke_private.live_turn_by_id(p_turn_id) t, yoke_private.join_by_id(t.join_id) j
  ), '[]');
end $$;
--! EndIncluded hooks/reviewers_of.sql
--! Included hooks/check_hook.sql
create or replace function yoke_private.check_hook(p_agent text, p_kind text) returns void
language plpgsql immutable as $$
begin
  perform yoke_private.check_name('agent', p_agent);
  if p_kind is null or p_kind not in ('prepare', 'review') then
    raise exception 'kind must be prepare or review' using errcode = 'YK400';
  end if;
end $$;
--! EndIncluded hooks/check_hook.sql
--! Included hooks/hook_define.sql
create or replace function yoke.hook_define(agent text, kind text, handler regproc, timeout interval default null)
returns setof yoke.hooks rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_hook(agent, kind);
  if handler is null then
    raise exception 'handler is required' using errcode = 'YK400';
  elsif timeout not between '1 millisecond' and '24 days' then
    raise exception 'timeout must be longer than zero, and at most 24 days' using errcode = 'YK400';
  end if;
  insert into yoke_private.hooks (agent, kind, handler, timeout)
  values (agent, kind, yoke_private.check_handler(handler, '{context}'), timeout)
  on conflict on constraint hooks_pkey do update set handler = excluded.handler, timeout = excluded.timeout;
  return query select * from yoke.hooks h where h.agent = agent and h.kind = kind;
end $$;

comment on function yoke.hook_define is
  'Binds a SECURITY DEFINER function of (context jsonb) as the prepare or review hook of the agents of this name, '
  'or of all with *. It replaces the one that was bound. A review also applies to the steps that are under way.';
call yoke_private.allow('owner', 'yoke.hook_define');
--! EndIncluded hooks/hook_define.sql
--! Included hooks/hook_drop.sql
create or replace function yoke.hook_drop(agent text, kind text) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.check_hook(agent, kind);
  delete from yoke_private.hooks h where h.agent = hook_drop.agent and h.kind = hook_drop.kind;
$$;

comment on function yoke.hook_drop is 'Unbinds a hook, if there is one. Replies that it has held stay held.';
call yoke_private.allow('owner', 'yoke.hook_drop');
--! EndIncluded hooks/hook_drop.sql
--! Included hooks/hook_run.sql
-- Runs the function that is bound now, and gives {handler, result} or {handler, error, code}; null if none is.
-- An error rolls its writes back. It is returned, since the server would log a raised one with the conversation's text.
-- No setting is changed, so the hook plans and resolves names as it would anywhere else.
create or replace function yoke_private.hook_run(p_agent text, p_kind text, p_context jsonb) returns jsonb
language plpgsql as $$
declare
  v_handler text := (select h.handler from yoke_private.hooks h where h.agent = p_agent and h.kind = p_kind);
  v_result jsonb;
begin
  if v_handler is null then
    return null;
  end if;
  execute format(
    'select to_jsonb(%s($1))', yoke_private.check_handler(to_regprocedure(v_handler || '(jsonb)'), '{context}')
  ) into v_result using p_context;
  set constraints all immediate;
  if octet_length(v_result::text) > 2097152 then
    raise exception 'its result is longer than 2 MiB' using errcode = 'YK413';
  end if;
  return jsonb_build_object('handler', v_handler, 'result', v_result);
exception when query_canceled or assert_failure or others then
  return jsonb_build_object('handler', v_handler, 'error', left(sqlerrm, 1000), 'code', sqlstate);
end $$;
--! EndIncluded hooks/hook_run.sql
--! Included outputs/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.outputs',
  p_on_erase => $$
    delete from yoke_private.outputs o where o.message_id = any (scope.message_ids);
  $$,
  p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
--! EndIncluded outputs/table_rules.sql
--! Included outputs/start_output.sql
-- Stores a turn's output, which its worker has checked, and ends the turn. A value that is not an object comes inside
-- one, since a call's input must be.
create or replace function yoke_private.start_output(p_call yoke_private.tool_calls, p_input jsonb) returns void
language plpgsql as $$
begin
  insert into yoke_private.outputs (turn_id, tenant_id, message_id, value) values (
    p_call.turn_id, p_call.tenant_id, p_call.message_id,
    case p_call.name when 'give_value' then coalesce(p_input -> 'value', 'null') else p_input end
  )
  -- The turn was cancelled at its very end, and has been retried.
  on conflict (turn_id, tenant_id) do update set message_id = excluded.message_id, value = excluded.value;
  perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
    'callId', p_call.id, 'output', 'The output was accepted.', 'isError', false, 'endsTurn', true
  )));
end $$;
--! EndIncluded outputs/start_output.sql
--! Included reviews/tables.sql
-- The verdict on a step, unless that was `send` with no reason. The text stays in the step's message.
create table yoke_private.reviews (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  join_id uuid not null,
  turn_id uuid not null,
  message_id uuid not null,
  step integer not null,
  verdict text not null check (verdict in ('send', 'replace', 'hold', 'retry', 'block')),
  reason text,
  -- A held step's calls as the worker planned them. They are no rows of tool_calls yet, so nothing can start them.
  calls jsonb,
  due_at timestamptz, -- when a held reply expires; null once it is no longer held
  outcome text check (outcome in ('released', 'edited', 'discarded', 'expired', 'cancelled')),
  decided_by text,
  decided_at timestamptz,
  created_at timestamptz not null default yoke_private.clock(),
  primary key (id, tenant_id),
  unique (message_id, tenant_id),
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade
);
create index reviews_turn on yoke_private.reviews (turn_id, step);
create index reviews_due on yoke_private.reviews (due_at) where due_at is not null;
create index reviews_held on yoke_private.reviews (tenant_id, id) where due_at is not null;
--! EndIncluded reviews/tables.sql
--! Included reviews/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.reviews',
  p_on_erase => $$
    -- A held reply may repeat anything that its turn has read or written, and so may a reason.
    perform yoke_private.turn_stop(t, 'cancelled', null, null)
    from yoke_private.reviews r, yoke_private.live_turn_by_id(r.turn_id) t
    where r.turn_id = any (scope.turn_ids) and r.verdict = 'hold' and r.outcome is null;
    update yoke_private.reviews r set reason = '(erased)' where r.turn_id = any (scope.turn_ids) and r.reason is not null;
    update yoke.messages m set trace = m.trace - 'sentText' - 'feedback'
    where m.id = any (scope.message_ids) and m.trace ?| '{sentText, feedback}';
  $$,
  p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
--! EndIncluded reviews/table_rules.sql
--! Included reviews/held_replies.sql
create or replace view yoke.held_replies as
select r.id, r.tenant_id, j.forum_id as conversation_id,
  coalesce(m.trace ->> 'sentText', (
    select string_agg(p.part ->> 'text', E'\n\n' order by p.position)
    from jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position) where p.part ->> 'type' = 'text'
  ), '') as text,
  r.reason,
  (
    select coalesce(jsonb_agg(jsonb_build_object(
      'name', p.part -> 'name', 'input', coalesce(p.part -> 'checkedInput', p.part -> 'input')
    ) order by p.position), '[]')
    from jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
    where p.part ->> 'type' = 'tool_call'
  ) as calls,
  j.branch_id, j.actor_id, r.turn_id, r.message_id, r.created_at, r.due_at as expires_at,
  (select t.requester_actor_id from yoke_private.live_turns t where t.id = r.turn_id) as requester_actor_id
from yoke_private.reviews r,
  -- Each `limit 1` makes a join one lookup by key.
  lateral (select * from yoke_private.joins j where j.id = r.join_id limit 1) j,
  lateral (select * from yoke.messages m where m.id = r.message_id limit 1) m
where r.due_at is not null;

comment on view yoke.held_replies is 'The replies that wait for reply_release or reply_discard.';
comment on column yoke.held_replies.text is 'As the reviews left it. Empty if the step has only calls.';
comment on column yoke.held_replies.calls is 'The step''s calls, each {name, input}. They run only after a release.';
comment on column yoke.held_replies.message_id is 'The step, in the monologue.';
call yoke_private.allow('app', 'yoke.held_replies');
--! EndIncluded reviews/held_replies.sql
--! Included reviews/step_refuse_calls.sql
-- Gives each planned call of a step an error result in place of a run. The step's monologue is locked.
create or replace function yoke_private.step_refuse_calls(p_step yoke.messages, p_calls jsonb, p_why text) returns void
language plpgsql as $$
begin
  if p_calls = '[]' then
    return;
  end if;
  update yoke_private.live_turns t set open_calls = jsonb_array_length(p_calls) where t.id = p_step.turn_id;
  perform yoke_private.calls_open(p_step, (
    select jsonb_agg(
      c.planned || jsonb_build_object('error', format('The call did not run, because %s.', p_why)) order by c.position
    )
    from jsonb_array_elements(p_calls) with ordinality c (planned, position)
  ));
end $$;
--! EndIncluded reviews/step_refuse_calls.sql
--! Included reviews/review_store.sql
-- Records the verdict on a step that has just been stored, and acts on one that stops the step.
-- `review` is {reason, notice, holdTimeoutMs}. The verdict itself is in the step's trace, where egress reads it.
create or replace function yoke_private.review_store(p_step yoke.messages, p_change yoke_private.step_change)
returns void
language plpgsql as $$
declare
  v_turn yoke_private.live_turns := (select t from yoke_private.live_turn_by_id(p_step.turn_id) t);
  v_verdict text := p_step.trace ->> 'verdict';
  v_reason text := p_change.review ->> 'reason';
  v_id uuid;
begin
  if v_verdict = 'retry' and 2 = (
    select count(*) from yoke_private.reviews r
    where r.turn_id = v_turn.id and r.step >= v_turn.steps - 2 and r.step > v_turn.steps_before_retry
      and r.verdict = 'retry'
  ) then
    v_verdict := 'block';
    v_reason := concat_ws(' ', 'It was sent back twice, and was still not accepted.', v_reason);
    update yoke.messages m set trace = m.trace - 'feedback' || '{"verdict": "block"}' where m.id = p_step.id;
  end if;

  insert into yoke_private.reviews (tenant_id, join_id, turn_id, message_id, step, verdict, reason, calls, due_at)
  values (
    v_turn.tenant_id, v_turn.join_id, v_turn.id, p_step.id, v_turn.steps, v_verdict, v_reason,
    case when v_verdict = 'hold' then p_change.calls end,
    case when v_verdict = 'hold'
      then yoke_private.clock() + (p_change.review ->> 'holdTimeoutMs')::float8 * interval '1 millisecond'
    end
  )
  returning id into v_id;

  if v_verdict = 'hold' then
    update yoke_private.live_turns t set open_calls = 0 where t.id = v_turn.id;
    perform yoke_private.turn_release(v_turn.id, 'waiting');
    perform yoke_private.emit(
      j.tenant_id, j.forum_id, 'agent.reply.held', jsonb_build_object('replyId', v_id, 'turnId', v_turn.id)
    )
    from yoke_private.join_by_id(v_turn.join_id) j;
  elsif v_verdict = 'retry' then
    perform yoke_private.step_refuse_calls(p_step, p_change.calls, 'a review sent your answer back');
  elsif v_verdict = 'block' then
    perform yoke_private.step_refuse_calls(p_step, p_change.calls, 'a review blocked your answer');
    perform yoke_private.turn_stop(
      v_turn, 'failed', concat_ws(': ', 'A review blocked the reply', v_reason), p_change.review ->> 'notice'
    );
  end if;
end $$;
--! EndIncluded reviews/review_store.sql
--! Included reviews/reply_settle.sql
-- Ends the hold on a reply whose monologue is locked, and tells the app.
create or replace function yoke_private.reply_settle(p_reply yoke_private.reviews, p_outcome text, p_decided_by text)
returns void
language plpgsql as $$
begin
  update yoke_private.reviews r set
    due_at = null, calls = null, outcome = p_outcome, decided_by = p_decided_by, decided_at = yoke_private.clock()
  where r.id = p_reply.id;
  perform yoke_private.emit(
    j.tenant_id, j.forum_id,
    case when p_outcome in ('released', 'edited') then 'agent.reply.released' else 'agent.reply.discarded' end,
    jsonb_build_object('replyId', p_reply.id, 'turnId', p_reply.turn_id, 'outcome', p_outcome)
  )
  from yoke_private.join_by_id(p_reply.join_id) j;
end $$;
--! EndIncluded reviews/reply_settle.sql
--! Included reviews/reply_drop.sql
-- Gives up a turn's held reply, if it has one. Its monologue is locked, and the caller ends the turn.
create or replace function yoke_private.reply_drop(p_turn_id uuid, p_outcome text, p_decided_by text) returns void
language plpgsql as $$
declare
  v_reply yoke_private.reviews;
begin
  select * into v_reply from yoke_private.reviews r
  where r.turn_id = p_turn_id and r.verdict = 'hold' and r.outcome is null;
  if found then
    perform yoke_private.reply_settle(v_reply, p_outcome, p_decided_by);
    perform yoke_private.step_refuse_calls(m, v_reply.calls, 'your answer was held for review and never released')
    from yoke_private.message_by_id(v_reply.message_id) m;
  end if;
end $$;
--! EndIncluded reviews/reply_drop.sql
--! Included reviews/lock_reply.sql
-- Waits for a reply's monologue, and returns the reply if it is then still held. So only one decision succeeds.
create or replace function yoke_private.lock_reply(p_tenant_id text, p_reply_id uuid) returns yoke_private.reviews
language plpgsql as $$
declare
  v_reply yoke_private.reviews;
begin
  perform yoke_private.lock_monologue(r.join_id)
  from yoke_private.reviews r where r.id = p_reply_id and r.tenant_id = p_tenant_id;
  select * into v_reply from yoke_private.reviews r
  where r.id = p_reply_id and r.tenant_id = p_tenant_id and r.verdict = 'hold' for no key update;
  if not found then
    raise exception 'held reply % was not found', p_reply_id using errcode = 'YK404';
  elsif v_reply.due_at is null or v_reply.due_at <= yoke_private.clock() then
    raise exception 'reply % is already %', p_reply_id,
      coalesce(replace(v_reply.outcome, 'edited', 'released'), 'expired')
      using errcode = 'YK409';
  end if;
  return v_reply;
end $$;
--! EndIncluded reviews/lock_reply.sql
--! Included reviews/reply_release.sql
create or replace function yoke.reply_release(tenant_id text, reply_id uuid, decided_by text, text text default null)
returns setof yoke.turns rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_reply yoke_private.reviews := yoke_private.lock_reply(tenant_id, reply_id);
  v_edit text := nullif(text, (select h.text from yoke.held_replies h where h.id = reply_id));
  v_step yoke.messages := (select m from yoke_private.message_by_id(v_reply.message_id) m);
  v_forward text := v_step.trace ->> 'forward';
begin
  -- 1. Check the decision.
  perform yoke_private.check_name('decided_by', decided_by);
  if v_edit is not null then
    if yoke_private.portable_parts(yoke_private.check_object('text', yoke_private.text_body(v_edit)), false) is null then
      raise exception 'text must not be blank: to send nothing, call reply_discard' using errcode = 'YK400';
    elsif v_forward = 'none' or (v_forward = 'final' and v_reply.calls <> '[]') then
      raise exception 'an edit of reply % would never be sent, because the agent''s forward is "%"', reply_id, v_forward
        using errcode = 'YK409';
    end if;
  end if;

  -- 2. Store it on the step, and hand that to egress.
  perform yoke_private.reply_settle(v_reply, case when v_edit is null then 'released' else 'edited' end, decided_by);
  perform yoke_private.messages_mark(
    array[v_step.id], jsonb_strip_nulls(jsonb_build_object('verdict', 'release', 'sentText', v_edit))
  );
  perform yoke_private.outbox_enqueue(array(select m from yoke_private.message_by_id(v_step.id) m));

  -- 3. Go on as if the step had just been stored.
  if v_reply.calls = '[]' then
    perform yoke_private.turns_end(array[v_reply.turn_id], 'done', null);
  else
    update yoke_private.live_turns t set open_calls = jsonb_array_length(v_reply.calls) where t.id = v_reply.turn_id;
    perform yoke_private.calls_open(v_step, v_reply.calls);
    perform yoke_private.turn_resume(v_reply.turn_id);
  end if;
  return next yoke_private.find_turn(tenant_id, v_reply.turn_id);
end $$;

comment on function yoke.reply_release is
  'Sends a held reply, edited if text is given, and lets its calls run. Returns its turn.';
call yoke_private.allow('app', 'yoke.reply_release');
call yoke_private.pin_plans('yoke.reply_release');
--! EndIncluded reviews/reply_release.sql
--! Included reviews/reply_discard.sql
create or replace function yoke.reply_discard(tenant_id text, reply_id uuid, decided_by text)
returns setof yoke.turns rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_turn_id uuid := (yoke_private.lock_reply(tenant_id, reply_id)).turn_id;
begin
  perform yoke_private.reply_drop(v_turn_id, 'discarded', yoke_private.check_name('decided_by', decided_by));
  perform yoke_private.turn_stop(t, 'cancelled', null, null) from yoke_private.live_turn_by_id(v_turn_id) t;
  return next yoke_private.find_turn(tenant_id, v_turn_id);
end $$;

comment on function yoke.reply_discard is
  'Drops a held reply: nothing of it is sent, its calls do not run, and its turn is cancelled. Returns that turn.';
call yoke_private.allow('app', 'yoke.reply_discard');
call yoke_private.pin_plans('yoke.reply_discard');
--! EndIncluded reviews/reply_discard.sql
--! Included reviews/reply_list_held.sql
create or replace function yoke.reply_list_held(
  tenant_id text, conversation_id uuid default null, before_id uuid default null, max_rows integer default 100
) returns setof yoke.held_replies
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is null then
    v_ids := array(
      select r.id from yoke_private.reviews r where r.tenant_id = tenant_id and r.due_at is not null and r.id < before_id
      order by r.id desc limit max_rows
    );
  else
    -- A held reply is the latest step of a live turn.
    v_ids := array(
      select r.id
      from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) listed (id), yoke_private.join_by_id(listed.id) j,
        lateral (select * from yoke_private.live_turns t where t.monologue_id = j.monologue_id limit 1) t,
        lateral (select * from yoke_private.reviews r where r.turn_id = t.id and r.step = t.steps limit 1) r
      where r.due_at is not null and r.id < before_id
      order by r.id desc limit max_rows
    );
  end if;
  return query
    select h.*
    from unnest(v_ids) listed (id), lateral (select * from yoke.held_replies h where h.id = listed.id limit 1) h
    order by h.id desc;
end $$;

comment on function yoke.reply_list_held is 'A page of a tenant''s or a forum''s held replies, newest first.';
call yoke_private.allow('app', 'yoke.reply_list_held');
call yoke_private.pin_plans('yoke.reply_list_held');
--! EndIncluded reviews/reply_list_held.sql
--! Included reviews/replies_expire.sql
-- Gives up held replies that are past their deadline, and ends their turns. True if there may be more.
create or replace function yoke_private.replies_expire(p_max integer default 200, p_skip integer default 0)
returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due record;
  v_expired integer := 0;
begin
  for v_due in
    select r.id, r.turn_id from (
      select r.id, r.turn_id from yoke_private.reviews r where r.due_at <= yoke_private.now()
      order by r.due_at offset p_skip
    ) r, lateral (
      select from yoke.conversations m
      where m.id = (select t.monologue_id from yoke_private.live_turns t where t.id = r.turn_id)
      for no key update skip locked
    ) monologue
    limit p_max
  loop
    -- Someone may have decided just before the lock was taken.
    continue when (select r.due_at from yoke_private.reviews r where r.id = v_due.id) is null;
    perform yoke_private.reply_drop(v_due.turn_id, 'expired', null);
    perform yoke_private.turn_stop(t, 'cancelled', null, null) from yoke_private.live_turn_by_id(v_due.turn_id) t;
    v_expired := v_expired + 1;
  end loop;
  return v_expired = p_max;
end $$;

call yoke_private.pin_plans('yoke_private.replies_expire');
--! EndIncluded reviews/replies_expire.sql
--! Included reviews/is_due_replies.sql
create or replace function yoke_private.is_due_replies(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.reviews r where r.due_at <= yoke_private.now());
end $$;
--! EndIncluded reviews/is_due_replies.sql
--! Included reviews/explain_review.sql
-- What the reviews made of a step, and what became of it if it was held.
create or replace function yoke_private.explain_review(p_step_id uuid) returns setof yoke_private.finding
language sql stable as $$
  select f.at, f.event, f.detail, r.turn_id, r.message_id
  from yoke_private.reviews r, lateral (
    select r.created_at,
      case r.verdict when 'hold' then 'reply_held' when 'block' then 'reply_blocked' else 'review' end,
      case r.verdict
        when 'send' then 'The review let the reply through.'
        when 'replace' then 'The review replaced the text.'
        when 'retry' then 'The review sent the reply back to the model.'
        when 'block' then 'The review blocked the reply.'
        else format('The reply %s held, as %s.', case when r.outcome is null then 'is' else 'was' end, r.id)
      end || coalesce(' Reason: ' || r.reason, '')
    union all
    select r.decided_at,
      case when r.outcome in ('released', 'edited') then 'reply_released' else 'reply_discarded' end,
      case r.outcome
        when 'expired' then 'Nobody decided on it in time.'
        when 'cancelled' then 'It was discarded, because its turn was cancelled.'
        else format('It was %s by %s.', replace(r.outcome, 'edited', 'edited and released'), r.decided_by)
      end
    where r.outcome is not null
  ) f (at, event, detail)
  where r.message_id = p_step_id
$$;
--! EndIncluded reviews/explain_review.sql
--! Included search/conversation_search.sql
create or replace function yoke.conversation_search(
  tenant_id text, viewer_actor_id uuid, query text, conversation_id uuid default null, branch_id uuid default null,
  before_message_id uuid default null, max_rows integer default 20
) returns setof yoke.messages
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_terms yoke_private.search_term[] := yoke_private.search_terms(query);
  v_has_phrase boolean := exists (select from unnest(v_terms) t where t.forms[1] like '% %');
  v_conversation yoke.conversations;
  v_candidate record;
  v_message yoke.messages;
  v_reading interval := '0';
  v_read_at timestamptz;
  v_is_match boolean;
begin
  max_rows := yoke_private.check_page(coalesce(max_rows, 20));
  if conversation_id is null then
    perform yoke_private.check_self(yoke_private.check_name('tenant_id', tenant_id), viewer_actor_id);
  else
    perform yoke_private.check_viewer(tenant_id, conversation_id, viewer_actor_id);
    v_conversation := yoke_private.find_conversation(tenant_id, conversation_id);
  end if;
  if branch_id is not null and conversation_id is null then
    raise exception 'branch_id needs a conversation_id' using errcode = 'YK400';
  elsif branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  if v_terms is null then
    return;
  end if;

  for v_candidate in
    select * from yoke_private.search_candidates(
      tenant_id, viewer_actor_id, yoke_private.search_tsquery(v_terms), v_conversation, branch_id
    ) c
    where before_message_id is null or c.id < before_message_id order by c.id desc
  loop
    continue when not yoke_private.is_active(tenant_id, v_candidate.conversation_id, viewer_actor_id);
    continue when conversation_id is null
      and (select c.parent_id from yoke_private.conversation_by_id(v_candidate.conversation_id) c) is not null;
    select * into v_message from yoke.messages m where m.id = v_candidate.id;
    continue when v_message.erased_at is not null;
    v_message.body := yoke_private.whole_body(v_message);
    -- The index has settled all but phrases, and holds no monologues.
    if v_message.in_monologue or v_has_phrase then
      -- A short page would look like the last one, so a search that cannot finish is refused.
      if v_reading > interval '2 seconds' then
        raise exception 'the search has read text for 2 seconds, which is the limit: add a rarer word, or narrow it'
          using errcode = 'YK413';
      end if;
      v_read_at := clock_timestamp();
      v_is_match := yoke_private.search_matches(v_message.body, v_terms);
      v_reading := v_reading + (clock_timestamp() - v_read_at);
      continue when not v_is_match;
    end if;
    return next v_message;
    max_rows := max_rows - 1;
    exit when max_rows = 0;
  end loop;
end $$;

comment on function yoke.conversation_search is
  'Finds messages by their words, newest first, in web search syntax: in one timeline of a conversation, or else in '
  'all the forums where the viewer is active.';
call yoke_private.allow('member', 'yoke.conversation_search');
call yoke_private.pin_plans('yoke.conversation_search');
--! EndIncluded search/conversation_search.sql

-- yoke-step: change Discard the uploads of deleted calls
--! Included attachments/uploads_follow.sql
-- A call that is deleted while it runs takes its uploads along. A trigger also sees one that began a moment before.
create or replace function yoke_private.uploads_follow() returns trigger
language plpgsql as $$
begin
  perform yoke_private.uploads_discard(old);
  return null;
end $$;

create or replace trigger uploads_follow after delete on yoke_private.tool_calls
for each row when (old.uploads is not null) execute function yoke_private.uploads_follow();
--! EndIncluded attachments/uploads_follow.sql

-- yoke-step: wait

-- yoke-step: change Let children share a key
drop index if exists yoke.conversations_key;
