--! Previous: sha1:ba63c6e11f95be7938b292859c6947aa0c228a69
--! Hash: sha1:0e822d3c20c3d24008fb246dd993639a085fe37d
--! Message: Outages, limits and hooks

-- yoke-step: change Add converted files
--! Included conversions/tables.sql
-- What a worker made of a blob. It is kept here and not in storage, so that it goes in the commit that erases the blob.
create table yoke_private.conversions (
  tenant_id text not null,
  blob_id uuid not null,
  -- Of the picture or PDF that a model gets. Its bytes are `data` or, if that is null, the blob's own.
  media_type text,
  data bytea,
  text text,
  note text,
  -- False for a note that another try might not give, whose time is therefore never extended.
  is_final boolean not null,
  expires_at timestamptz not null,
  primary key (blob_id, tenant_id),
  foreign key (blob_id, tenant_id) references yoke.blobs on delete cascade,
  check (octet_length(data) <= 1048576 and octet_length(text) <= 1048576)
);
create index conversions_expiry on yoke_private.conversions (expires_at);
--! EndIncluded conversions/tables.sql

-- yoke-step: change Check tool schemas, and show approvers the input that runs

-- yoke-step: change Give each copy in the outbox a cost
alter table yoke_private.outbox add column if not exists cost integer not null default 1;

-- yoke-step: change Keep track of delays and suspects
-- A post that is inside turns_start would get rows of another shape than it expects. It holds its conversation.
lock table yoke.conversations in access exclusive mode;
alter table yoke_private.live_turns
  add column if not exists outages integer not null default 0,
  add column if not exists delayed_at timestamptz,
  add column if not exists was_delayed boolean not null default false,
  add column if not exists company integer not null default 1,
  add column if not exists charges integer not null default 0,
  add column if not exists charged_for uuid,
  add column if not exists witnessed uuid;
drop index if exists yoke_private.live_turns_suspect;

-- yoke-step: change Let a worker serve one tenant
alter table yoke_private.workers add column if not exists only_tenant_id text;

-- yoke-step: index
create index if not exists live_turns_suspects on yoke_private.live_turns (crashes) where crashes > 0;

-- yoke-step: index
create index if not exists outbox_tenant_order on yoke_private.outbox (stage collate "C", (tenant_id || ''), (id + 0));

-- yoke-step: change Note which workers are stalled
alter table yoke_private.workers add column if not exists is_stalled boolean not null default false;

-- yoke-step: change Note where files are stored
alter table yoke_private.blob_trash
  add column if not exists outcome text,
  add column if not exists passed_by text[] not null default '{}';

create table if not exists yoke_private.blob_storage (
  singleton boolean primary key default true check (singleton),
  id text
);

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
--! Included children/tables.sql
-- Apart from yoke.conversations, whose shape apps have prepared, and whose keys belong to forums alone.
create table yoke_private.children (
  id uuid not null,
  tenant_id text not null,
  parent_id uuid not null,
  root_id uuid not null,
  key text,
  primary key (id, tenant_id),
  foreign key (id, tenant_id) references yoke.conversations on delete cascade
);
create index children_by_parent on yoke_private.children (parent_id, id);
create unique index children_keys on yoke_private.children (key, parent_id, tenant_id) where key is not null;
--! EndIncluded children/tables.sql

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

drop function if exists yoke_private.monologue_unseen;

drop function if exists yoke_private.outbox_ready(text);
drop function if exists yoke_private.outbox_drain(text, integer, jsonb, boolean, uuid);
drop function if exists yoke_private.turns_claim(uuid, text, integer, text);
drop function if exists yoke_private.tenants_waiting(text, integer, timestamptz, text);
drop function if exists yoke_private.monologue_page(uuid, uuid, integer, integer, boolean);
drop function if exists yoke_private.monologues_read(jsonb);

drop function if exists yoke_private.worker_heartbeat(jsonb);
drop function if exists yoke_private.schedules_fire();
drop function if exists yoke_private.calls_expire();
drop function if exists yoke_private.stream_prune();
drop function if exists yoke_private.subscriptions_prune();
drop function if exists yoke.conversation_poll_activity(jsonb);

drop function if exists yoke_private.suspects_pick(uuid, text, integer, text);

drop function if exists yoke_private.calls_running(uuid);

drop function if exists yoke.tool_complete(text, uuid, jsonb, boolean);
drop function if exists yoke.tool_define(text, text, jsonb, regproc, boolean, interval, interval);
drop function if exists yoke.tool_drop(text);
drop function if exists yoke.conversation_poll_activity(jsonb);

drop function if exists yoke_private.check_handler(oid);

--! Included support/clock.sql
-- Yoke reads the time only through these, so a test moves all of it by replacing clock_offset. That takes the owner's
-- rights, where a setting would let any caller outlive a deadline. The planner inlines all three.
create or replace function yoke_private.clock_offset() returns interval
language sql stable
return interval '0';

-- The time at this instant.
create or replace function yoke_private.clock() returns timestamptz
language sql volatile
return clock_timestamp() + yoke_private.clock_offset();

-- The time at which the transaction began. Unlike clock(), it can bound an index scan.
create or replace function yoke_private.now() returns timestamptz
language sql stable
return now() + yoke_private.clock_offset();

-- These two measure work against PostgreSQL's own timeouts and statistics, so no test moves them.
create or replace function yoke_private.stopwatch() returns timestamptz
language sql volatile
return clock_timestamp();

create or replace function yoke_private.statement_began() returns timestamptz
language sql stable
return statement_timestamp();

-- Views call functions with their reader's rights.
call yoke_private.allow('app', 'yoke_private.clock_offset', 'yoke_private.clock', 'yoke_private.now');
--! EndIncluded support/clock.sql
--! Included support/set_aside_delay.sql
-- How long to put off an item of a batch that has failed with this error, in work that began at p_began.
-- Null if the statement ran out of time mostly on other items. A full disk is no item's fault, and is raised again.
create or replace function yoke_private.set_aside_delay(
  p_state text, p_message text, p_began timestamptz, p_attempts integer
) returns interval
language plpgsql as $$
declare
  v_spent interval := yoke_private.stopwatch() - p_began;
begin
  if p_state in ('53100', '58030') then
    raise exception '%', p_message using errcode = p_state;
  elsif p_state = '57014' and v_spent < p_began - yoke_private.statement_began() then
    return null;
  end if;
  -- Each try of a slow item holds the others up.
  return least(greatest(2 ^ least(p_attempts, 10) * interval '0.5 seconds', 20 * v_spent), interval '5 minutes');
end $$;
--! EndIncluded support/set_aside_delay.sql
--! Included conversations/conversation_add_participant.sql
create or replace function yoke.conversation_add_participant(
  tenant_id text, conversation_id uuid, actor_id uuid, metadata jsonb default '{}'
) returns setof yoke.participants rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_conversation yoke.conversations := yoke_private.lock_for_change(tenant_id, conversation_id);
  v_is_agent boolean;
  v_stint yoke.participants;
  v_join yoke_private.joins;
begin
  metadata := yoke_private.check_object('metadata', coalesce(metadata, '{}'));
  select a.is_agent into v_is_agent from yoke.actors a where a.id = actor_id and a.tenant_id = tenant_id for key share;
  if not found then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  return query select * from yoke.participants p
    where p.actor_id = actor_id and p.conversation_id = conversation_id and p.left_at is null;
  if found then
    return;
  end if;
  if v_is_agent and v_conversation.join_id is not null then
    raise exception 'conversation % is a monologue, which no other agent can join', conversation_id
      using errcode = 'YK400';
  end if;
  if v_is_agent and metadata -> 'respond' not in ('"always"', '"mention"') then
    raise exception 'metadata.respond must be always or mention' using errcode = 'YK400';
  end if;

  insert into yoke.participants as p (tenant_id, conversation_id, actor_id, metadata)
  values (tenant_id, conversation_id, actor_id, metadata) returning p.* into v_stint;
  if v_is_agent then
    v_join := yoke_private.join_open(v_stint, null, 'active');
    v_stint := yoke_private.stint_point_to(v_join);
    perform yoke_private.emit(tenant_id, conversation_id, 'agent.forum.joined', yoke_private.join_payload(v_join));
  end if;
  return next v_stint;
end $$;

comment on function yoke.conversation_add_participant is
  'Starts a stint, or returns the actor''s active one. An agent gets a monologue, with the forum''s latest 1,000 '
  'messages as context.';
call yoke_private.allow('app', 'yoke.conversation_add_participant');
call yoke_private.pin_plans('yoke.conversation_add_participant');
--! EndIncluded conversations/conversation_add_participant.sql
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
      select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id limit 1
    ) c
      where c.id < before_id and (actor_id is null or yoke_private.is_active(tenant_id, c.id, actor_id));
  elsif actor_id is not null then
    return query
      select c.*
      -- conversation_by_id makes the actor's stints drive the join, with one lookup for each.
      from yoke.participants p, yoke_private.conversation_by_id(p.conversation_id) c
      where p.actor_id = actor_id and p.conversation_id < before_id and p.tenant_id = tenant_id and p.left_at is null
        and c.join_id is null and (select k.id from yoke_private.child_by_id(c.id) k) is null
      order by p.conversation_id desc limit max_rows;
  else
    return query select * from yoke.conversations c
      where c.tenant_id = tenant_id and c.join_id is null and c.id < before_id
        and (select k.id from yoke_private.child_by_id(c.id) k) is null
      order by c.id desc limit max_rows;
  end if;
end $$;

comment on function yoke.conversation_list is
  'A page of forums, newest first: all of them, those that an actor is in, or the one with a key. '
  'A member sees only its own.';
call yoke_private.allow('member', 'yoke.conversation_list');
call yoke_private.pin_plans('yoke.conversation_list');
--! EndIncluded conversations/conversation_list.sql
--! Included messages/conversation_poll_messages.sql
create or replace function yoke.conversation_poll_messages(reads jsonb, max_rows integer default 100)
returns table (item integer, message yoke.messages)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
  max_rows := yoke_private.check_page(max_rows);
  reads := yoke_private.check_type('reads', reads, 'array');
  return query
    select (r.position - 1)::integer, found.message
    from rows from (
      jsonb_to_recordset(reads) as (
        "tenantId" text, "conversationId" uuid, "viewerActorId" uuid, "branchId" uuid, "afterSeq" bigint,
        "afterId" uuid
      )
    ) with ordinality r (tenant_id, conversation_id, viewer_actor_id, branch_id, after_seq, after_id, position)
    -- `offset 0` checks each read once, and not again for each use of the answer.
    cross join lateral (
      select yoke_private.is_active(r.tenant_id, r.conversation_id, r.viewer_actor_id) and (
        r.branch_id is null
        or exists (select from yoke.branches b where b.id = r.branch_id and b.conversation_id = r.conversation_id)
      ) as allowed,
      -- Ids rise with time, so if the reader's last message has been lost, this passes back over those in its place.
      case when r.after_id is null then r.after_seq else coalesce((
        select m.seq from yoke.messages m
        where m.conversation_id = r.conversation_id and m.seq <= r.after_seq and m.id <= r.after_id
        order by m.seq desc limit 1
      ), 0) end as after_seq
      offset 0
    ) a
    cross join lateral (
      select m from yoke_private.timeline_first(r.conversation_id, r.branch_id, a.after_seq, null, max_rows) m
      where a.allowed
      union all
      select null where not a.allowed
    ) found (message);
end $$;

comment on function yoke.conversation_poll_messages is
  'Reads on in many conversations at once. reads is [{tenantId, conversationId, viewerActorId, branchId, afterSeq}], '
  'and item counts them from 0. A read that conversation_list_messages would refuse gives one row with a null message. '
  'A read may add afterId, the id at afterSeq: if a failover has lost that, it goes on from the last message kept.';
call yoke_private.allow('app', 'yoke.conversation_poll_messages');
call yoke_private.pin_plans('yoke.conversation_poll_messages');
--! EndIncluded messages/conversation_poll_messages.sql
--! Included messages/whole_body.sql
-- A message's body, with the whole of its parts if it is an abridged copy.
create or replace function yoke_private.whole_body(p_message yoke.messages) returns jsonb
language plpgsql stable as $$
begin
  return p_message.body || coalesce((
    select jsonb_build_object('parts', yoke_private.portable_parts(m.body, true))
    from yoke.messages m
    where m.id = (p_message.trace ->> 'wholeIn')::uuid and m.erased_at is null and p_message.erased_at is null
  ), '{}');
end $$;
--! EndIncluded messages/whole_body.sql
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
--! Included blobs/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.blob_uses', p_position => 650,
  p_on_erase => $$
    with unused as (
      delete from yoke_private.blob_uses u where u.message_id = any (scope.message_ids) returning u.blob_id
    )
    select scope.blob_ids || array_agg(u.blob_id) into scope.blob_ids from unused u;
  $$,
  p_on_forum_delete => $$
    -- The rows go with their messages.
    scope.blob_ids := scope.blob_ids || array(
      select distinct u.blob_id from yoke.messages m join yoke_private.blob_uses u on u.message_id = m.id
      where m.conversation_id = any (scope.conversation_ids)
    );
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

-- Last, when every other table has said which blobs it lets go of.
call yoke_private.declare_table(
  'yoke.blobs', p_position => 900,
  p_on_erase => $$
    perform yoke_private.blobs_release(scope.blob_ids);
  $$,
  p_on_forum_delete => $$
    perform yoke_private.blobs_release(scope.blob_ids);
  $$,
  p_on_tenant_delete => 'by_tenant_id',
  p_export => 'by_tenant_id'
);

-- A deleted tenant's paths stay until their bytes are gone.
call yoke_private.declare_table(
  'yoke_private.blob_trash',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.blob_storage',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);
--! EndIncluded blobs/table_rules.sql
--! Included blobs/is_due_trash.sql
create or replace function yoke_private.is_due_trash(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from yoke_private.blob_trash b
    where b.due_at <= yoke_private.now()
      and not b.passed_by && array(select w.profile from yoke_private.workers w where w.id = p_worker_id)
  );
end $$;
--! EndIncluded blobs/is_due_trash.sql
--! Included blobs/blob_announce_storage.sql
create or replace function yoke.blob_announce_storage(marker text) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  insert into yoke_private.blob_storage as s (id) values (marker)
  on conflict (singleton) do update set id = excluded.id where s.id is distinct from excluded.id
$$;

comment on function yoke.blob_announce_storage is
  'The HTTP server calls this with the id that it keeps in its blob storage. A worker that reads another id there '
  'leaves work on the files that it lacks to other workers. Null withdraws the announcement.';
call yoke_private.allow('app', 'yoke.blob_announce_storage');
--! EndIncluded blobs/blob_announce_storage.sql
--! Included blobs/blob_storage_id.sql
create or replace function yoke_private.blob_storage_id() returns text
language sql stable
return (select s.id from yoke_private.blob_storage s);
--! EndIncluded blobs/blob_storage_id.sql
--! Included blobs/unremoved_files.sql
create or replace view yoke.unremoved_files as
select count(*)::integer as files, min(t.trashed_at) as since, case t.outcome
  when 'elsewhere' then 'The worker''s blob storage is not the server''s, so they wait for a worker that has it.'
  else 'Storage refused to remove them, or is down. Workers try again each minute.'
end as cause
from yoke_private.blob_trash t where t.outcome in ('elsewhere', 'failed')
group by t.outcome;

comment on view yoke.unremoved_files is 'Erased files whose bytes a worker has tried and failed to remove, by cause.';
call yoke_private.allow('app', 'yoke.unremoved_files');
--! EndIncluded blobs/unremoved_files.sql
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
--! Included agents/speaker.sql
-- Who spoke, as a monologue records it. Name and zone are fixed on arrival, so that prompts never change afterwards.
create or replace function yoke_private.speaker(p_actor yoke.actors) returns jsonb
language sql stable
return jsonb_build_object(
  'author', left(p_actor.metadata ->> 'name', 100),
  'timeZone', left(p_actor.metadata ->> 'timeZone', 64),
  'authorKind', case when p_actor.id is null then 'system' when p_actor.is_agent then 'agent' end
);
--! EndIncluded agents/speaker.sql
--! Included children/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.children',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
--! EndIncluded children/table_rules.sql
--! Included children/child_conversations.sql
create or replace view yoke.child_conversations as
select c.id, c.tenant_id, c.parent_id, c.root_id, c.key from yoke_private.children c;

comment on view yoke.child_conversations is
  'The rows of yoke.conversations that belong to another conversation, such as a sub-agent''s work.';
comment on column yoke.child_conversations.root_id is 'The forum at the top of its parents.';
comment on column yoke.child_conversations.key is 'Unique within its parent. In yoke.conversations a child has no key.';
call yoke_private.allow('app', 'yoke.child_conversations');
--! EndIncluded children/child_conversations.sql
--! Included children/child_by_id.sql
-- No row for a conversation that is not a child.
create or replace function yoke_private.child_by_id(p_id uuid) returns setof yoke_private.children
language sql stable rows 1 as $$
  select * from yoke_private.children c where c.id = p_id limit 1
$$;
--! EndIncluded children/child_by_id.sql
--! Included children/child_row.sql
-- A child's conversation as callers get it, with the key that it has within its parent.
create or replace function yoke_private.child_row(p_id uuid) returns yoke.conversations
language plpgsql stable as $$
declare
  v_row yoke.conversations := (select c from yoke.conversations c where c.id = p_id);
begin
  v_row.key := (select c.key from yoke_private.child_by_id(p_id) c);
  return v_row;
end $$;
--! EndIncluded children/child_row.sql
--! Included children/child_depth.sql
-- How many conversations are above this one: none for a forum.
create or replace function yoke_private.child_depth(p_conversation_id uuid) returns integer
language plpgsql stable as $$
declare
  v_parent_id uuid := (select c.parent_id from yoke_private.child_by_id(p_conversation_id) c);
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
  insert into yoke.conversations as c (tenant_id, metadata)
  select p_parent.tenant_id, p_metadata where yoke_private.child_depth(p_parent.id) < 3
  returning c.* into v_child;
  if found then
    insert into yoke_private.children (id, tenant_id, parent_id, root_id, key) values (
      v_child.id, p_parent.tenant_id, p_parent.id,
      coalesce((select c.root_id from yoke_private.child_by_id(p_parent.id) c), p_parent.id), p_key
    );
    v_child.key := p_key;
  end if;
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
      select c.id from tree t join yoke_private.children c on c.parent_id = t.id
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
  from unnest(array[p_conversation_id, (select c.root_id from yoke_private.child_by_id(p_conversation_id) c)]) told (id)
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
  return query select r.* from yoke_private.children c, yoke_private.child_row(c.id) r
    where c.key = key and c.parent_id = parent_id;
  if found then
    return;
  end if;
  perform yoke_private.lock_for_change(tenant_id, parent_id);
  return query select r.* from yoke_private.children c, yoke_private.child_row(c.id) r
    where c.key = key and c.parent_id = parent_id;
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
  return query select r.* from (
    select c.id from yoke_private.children c
    where c.parent_id = parent_id and c.id < yoke_private.page_before(before_id)
    order by c.id desc limit yoke_private.check_page(max_rows)
  ) page, yoke_private.child_row(page.id) r
  order by page.id desc;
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
    left join lateral yoke_private.child_by_id(c."conversationId") child on true
    on conflict do nothing
    returning u
  )
  select array_agg(s.u) into v_calls from stored s;
  perform yoke_private.usage_days_add(v_calls);
end $$;
--! EndIncluded usage/apply_usage.sql
--! Included turns/if_small.sql
-- A stored value, or null if it may be over 2 kB. It tells without reading the value.
create or replace function yoke_private.if_small(p_value jsonb) returns jsonb
language sql stable
return case when pg_column_size(p_value) < 2000 and pg_column_compression(p_value) is null then p_value end;
--! EndIncluded turns/if_small.sql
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
--! Included turns/target_quote.sql
-- The words of the forum message that an input points at. They are looked up, not stored, so that erasure needs no
-- further rule. Null unless the agent has had that message itself, since only then does erasing it reach the agent's
-- summaries and its worker's cache. Null too once the message is erased, or its provider has refused it.
create or replace function yoke_private.target_quote(p_input yoke.messages) returns json
language plpgsql stable as $$
declare
  v_target yoke.messages := (select m from yoke_private.message_by_id((p_input.trace ->> 'targetMessageId')::uuid) m);
  v_join_id uuid := (select c.join_id from yoke_private.conversation_by_id(p_input.conversation_id) c);
  v_is_refused boolean;
  v_text text;
begin
  select bool_or(coalesce(m.trace ? 'refused', false)) into v_is_refused
  from unnest(yoke_private.message_copies(coalesce(v_target.source_message_id, v_target.id))) copy (id),
    yoke_private.message_by_id(copy.id) m, yoke_private.conversation_by_id(m.conversation_id) c
  where c.join_id = v_join_id;
  if v_is_refused is not false or v_target.erased_at is not null then
    return null;
  end if;

  select coalesce(string_agg(coalesce(p.part ->> 'text', p.part ->> 'caption'), ' ' order by p.position), '')
  into v_text
  from jsonb_array_elements(yoke_private.portable_parts(v_target.body, true)) with ordinality p (part, position);
  return json_build_object(
    'text', case when length(v_text) > 300 then left(v_text, 200) || ' ... ' || right(v_text, 95) else v_text end,
    'sentAt', v_target.created_at,
    'isOwn', yoke_private.actor_of(v_target.author_participant_id)
      is not distinct from (select j.actor_id from yoke_private.join_by_id(v_join_id) j)
  );
end $$;
--! EndIncluded turns/target_quote.sql
--! Included turns/monologue_entry.sql
create or replace function yoke_private.monologue_entry(p_message yoke.messages, p_agent_participant_id uuid)
returns json
language sql stable
return json_build_object(
  'seq', p_message.seq, 'type', p_message.type, 'turnId', p_message.turn_id,
  'body', case when p_message.trace ? 'wholeIn' then yoke_private.whole_body(p_message) else p_message.body end,
  'byAgent', p_message.author_participant_id is not distinct from p_agent_participant_id,
  'trace', coalesce(p_message.trace, '{}'),
  'sentAt', coalesce(p_message.trace -> 'sentAt', to_jsonb(p_message.created_at)),
  'target', case when p_message.trace ? 'targetMessageId' then yoke_private.target_quote(p_message) end
);
--! EndIncluded turns/monologue_entry.sql
--! Included turns/monologue_page.sql
-- The first entries of a range, up to the one that passes p_max_bytes. With p_summarised, only those of a compacted
-- monologue that went into its successor's summary, rather than being carried over.
create or replace function yoke_private.monologue_page(
  p_monologue_id uuid, p_actor_id uuid, p_after_seq integer, p_last_seq integer, p_summarised boolean,
  p_max_bytes integer default 1000000
) returns json
language plpgsql stable as $$
declare
  v_agent_id uuid := (select agent.id from yoke_private.agent_participant(p_monologue_id, p_actor_id) agent);
  v_message yoke.messages;
  v_entry text;
  v_entries text[] := '{}';
  v_bytes integer := 0;
begin
  for v_message in
    select * from yoke.messages m
    where m.conversation_id = p_monologue_id and m.seq > p_after_seq and m.seq <= p_last_seq
    order by m.seq
  loop
    if p_summarised then
      continue when v_message.erased_at is not null
        or exists (select from yoke.messages copy where copy.source_message_id = v_message.id and copy.in_monologue);
    end if;
    v_entry := yoke_private.monologue_entry(v_message, v_agent_id);
    v_entries := array_append(v_entries, v_entry);
    v_bytes := v_bytes + octet_length(v_entry);
    exit when v_bytes > p_max_bytes;
  end loop;
  return '[' || array_to_string(v_entries, ',') || ']';
end $$;
--! EndIncluded turns/monologue_page.sql
--! Included turns/monologues_read.sql
-- One row for each read, {monologueId, actorId, afterSeq, lastSeq}, holding the first page of that range as JSON.
-- The rows end early once they hold 1 MB, which bounds the statement's time and its answer.
create or replace function yoke_private.monologues_read(p_reads jsonb, p_page_bytes integer default 1000000)
returns table (entries text)
language plpgsql stable as $$
declare
  v_read record;
  v_bytes integer := 0;
begin
  for v_read in
    select * from jsonb_to_recordset(p_reads)
      r ("monologueId" uuid, "actorId" uuid, "afterSeq" integer, "lastSeq" integer)
  loop
    entries := yoke_private.monologue_page(
      v_read."monologueId", v_read."actorId", v_read."afterSeq", v_read."lastSeq", false, p_page_bytes
    );
    return next;
    v_bytes := v_bytes + octet_length(entries);
    exit when v_bytes > 1000000;
  end loop;
end $$;

call yoke_private.pin_plans('yoke_private.monologues_read');
--! EndIncluded turns/monologues_read.sql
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
--! Included turns/suspects_pick.sql
-- The turns that have met several deaths and may now start on this worker, with their monologues locked. They go in
-- order: the tenant with fewest first, and then those that allow most company. A turn that has met one death is claimed
-- like any other, and comes first. apart_tenant is the tenant, if any, whose turn the worker then runs apart.
create or replace function yoke_private.suspects_pick(
  p_worker_id uuid, p_profile text, p_max integer, p_only_tenant text, out picked uuid[], out apart_tenant text
)
language plpgsql as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_running integer;
  v_company integer;
  v_spread text[];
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
    select t.id, t.tenant_id, t.monologue_id, t.crashes, t.company from yoke_private.live_turns t
    where t.crashes > 0 and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
      and t.tenant_id = coalesce(p_only_tenant, t.tenant_id) and yoke_private.is_open_to(t.id, t.fence, p_profile)
      and (t.crashes = 1 or t.tenant_id <> all (v_spread))
      -- A charge stands only once the other turns that were there have got through.
      and (t.charged_for is null or not exists (
        select from yoke_private.live_turns w
        where w.crashes > 0 and w.witnessed = t.charged_for and w.status <> 'waiting' and w.run_at <= v_now
      ))
    order by t.crashes > 1, count(*) over (partition by t.tenant_id), t.company desc, t.charges, t.run_at
  loop
    exit when cardinality(picked) = p_max or v_company <= 1;
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    exit when v_turn.crashes = 1;
    -- Until it has died apart, it does not wait for other tenants' takeovers, of which there may be no end.
    exit when cardinality(picked) + case when v_turn.company <> 1 then v_running else (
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
--! Included turns/tenants_waiting.sql
-- The tenants with a turn for a worker of this profile to run, going round from just after p_after, less p_except.
create or replace function yoke_private.tenants_waiting(
  p_after text, p_max integer, p_now timestamptz, p_profile text, p_only text default null, p_except text[] default '{}'
) returns text[]
language plpgsql stable as $$
declare
  v_tenants text[] := '{}';
  v_first text;
  v_next text := p_after;
  v_wrapped boolean := p_after = '';
begin
  if p_only is not null then
    return array(
      select t.tenant_id from yoke_private.live_turns t
      where t.status = 'queued' and t.tenant_id = p_only and t.run_at <= p_now and p_only <> all (p_except)
        and yoke_private.is_open_to(t.id, t.fence, p_profile)
      limit 1
    );
  end if;
  while cardinality(v_tenants) < p_max loop
    select t.tenant_id into v_next from yoke_private.live_turns t
    where t.status = 'queued' and t.tenant_id > v_next and t.run_at <= p_now
      and yoke_private.is_open_to(t.id, t.fence, p_profile)
    order by t.tenant_id, t.run_at limit 1;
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
--! EndIncluded turns/tenants_waiting.sql
--! Included turns/turn_metadata.sql
-- What turns_advance leaves out when it is large.
create or replace function yoke_private.turn_metadata(
  p_conversation_id uuid, p_requester_id uuid, out conversation jsonb, out requester jsonb
)
language sql stable as $$
  select (select c.metadata from yoke.conversations c where c.id = p_conversation_id),
    (select a.metadata from yoke.actors a where a.id = p_requester_id)
$$;
--! EndIncluded turns/turn_metadata.sql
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
--! Included turns/turn_suspect.sql
-- Queues a turn again, because its worker has died with p_suspects suspects running. Its monologue is locked.
create or replace function yoke_private.turn_suspect(p_turn yoke_private.live_turns, p_suspects integer) returns void
language plpgsql as $$
declare
  v_ran_apart boolean := p_turn.crashes > 1 and p_turn.company <= 1;
  -- Other tenants' turns that had met one death may have been beside it.
  v_was_alone boolean := p_suspects = 1;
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
    charges = case when v_ran_apart then t.charges + v_was_alone::integer else 0 end,
    charged_for = case when v_ran_apart and v_was_alone then t.worker_id end,
    witnessed = case when t.crashes = 0 then t.worker_id end
  where t.id = p_turn.id;
  perform yoke_private.turn_release(p_turn.id, 'queued', p_error => 'its worker stopped answering', p_crashed => true);
end $$;
--! EndIncluded turns/turn_suspect.sql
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
--! Included turns/turns_claim.sql
-- Gives a worker up to p_max turns. p_running counts those that it has, by tenant. The tenants that have fewest go
-- first, so slots are shared by the time for which they are held. Within a tenant the oldest turn goes first.
-- With p_spare the slots are spare ones: each goes to a different tenant, which must have no turn there.
create or replace function yoke_private.turns_claim(
  p_worker_id uuid, p_profile text, p_max integer, p_after_tenant text, p_running jsonb default '{}',
  p_spare boolean default false, p_only_tenant text default null, out states json, out more boolean
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_except text[] := '{}';
  v_tenants text[];
  v_quotas integer[];
  v_suspects uuid[] := '{}';
  v_apart_tenant text;
  v_ids uuid[];
  v_locked uuid[];
begin
  -- 1. Choose among a few more tenants than can be served. Each gets what brings it level with the others.
  if p_spare then
    v_except := array(select jsonb_object_keys(p_running));
  end if;
  v_tenants := yoke_private.tenants_waiting(p_after_tenant, p_max + 10, v_now, p_profile, p_only_tenant, v_except);
  if v_tenants = '{}' then
    select '[]', false into states, more;
    return;
  elsif cardinality(v_tenants) = 1 then
    v_quotas := array[p_max];
  else
    select array_agg(t.id order by t.running, t.place),
      array_agg(ceil(greatest(t.level - t.running, p_max::real / cardinality(v_tenants))) order by t.running, t.place)
    into v_tenants, v_quotas from (
      select w.id, w.place, running, avg(running) over () + p_max::real / cardinality(v_tenants) as level
      from unnest(v_tenants) with ordinality w (id, place), coalesce((p_running -> w.id)::integer, 0) running
    ) t;
  end if;

  -- 2. Suspects have rules of their own.
  if exists (select from yoke_private.live_turns t where t.crashes > 0) then
    select * into v_suspects, v_apart_tenant
    from yoke_private.suspects_pick(p_worker_id, p_profile, case when p_spare then 0 else p_max end, p_only_tenant);
  end if;

  -- 3. Pick turns, and lock their monologues. One that another transaction holds is passed over.
  select array_agg(picked.id order by picked.place), array_agg(picked.monologue_id order by picked.place)
  into v_ids, v_locked from (
    select t.id, t.monologue_id, 0 as place from unnest(v_suspects) s (id), yoke_private.live_turn_by_id(s.id) t
    where exists (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked)
    union all
    select share.*, tenant.place from unnest(v_tenants, v_quotas) with ordinality tenant (id, quota, place), lateral (
      select t.id, t.monologue_id
      from (
        -- `offset 0` puts the order before the locks, so that only the turns which are taken get locked.
        select * from yoke_private.live_turns t
        where t.status = 'queued' and t.tenant_id = tenant.id and t.run_at <= v_now
          and t.crashes <= case when tenant.id = v_apart_tenant then 0 else 1 end
          and yoke_private.is_open_to(t.id, t.fence, p_profile)
        order by t.run_at offset 0
      ) t, lateral (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked) c
      limit case when p_spare then 1 else tenant.quota end
    ) share
    limit p_max
  ) picked;

  -- 4. Take those that are still free, now that the monologues are locked.
  with claimed as (
    update yoke_private.live_turns t set
      status = 'running', worker_id = p_worker_id, fence = t.fence + 1, claimed_at = v_now,
      started_at = coalesce(t.started_at, v_now)
    where t.id = any (v_ids) and t.monologue_id = v_locked[array_position(v_ids, t.id)]
      and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
    returning t.id
  )
  select array_agg(c.id order by array_position(v_ids, c.id)) into v_ids from claimed c;

  states := yoke_private.turns_advance(v_ids);
  more := yoke_private.tenants_waiting('', 1, v_now, p_profile, p_only_tenant, v_except) <> '{}';
end $$;

call yoke_private.pin_plans('yoke_private.turns_claim');
--! EndIncluded turns/turns_claim.sql
--! Included turns/conversation_reply_progress.sql
create or replace function yoke.conversation_reply_progress(
  tenant_id text, conversation_id uuid, message_id uuid default null
) returns table (
  post_id uuid, seq integer, branch_id uuid, turn_ids uuid[], is_pending boolean, has_failed boolean, last_seq integer
) rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_copies uuid[];
begin
  last_seq := (yoke_private.check_reader(tenant_id, conversation_id)).last_seq;
  message_id := coalesce(message_id, (
    select m.id from yoke.messages m
    where m.conversation_id = conversation_id and m.seq > last_seq - 1000
      and m.type in ('message', 'reply') and m.turn_id is null
      and (v_member is null or yoke_private.actor_of(m.author_participant_id) = v_member)
    order by m.seq desc limit 1
  ));
  select m.id, m.seq, m.branch_id into post_id, seq, branch_id
  from yoke_private.message_by_id(message_id) m where m.conversation_id = conversation_id;
  if not found then
    return;
  end if;

  v_copies := yoke_private.message_copies(post_id);
  turn_ids := array(
    select distinct m.turn_id from yoke.messages m where m.id = any (v_copies) and m.turn_id is not null
    order by m.turn_id
  );
  is_pending := exists (select from yoke_private.live_turns t where t.id = any (turn_ids))
    or exists (
      select from yoke_private.awaiting_input i
      where i.id = any (v_copies)
        -- `offset 0` keeps this a probe for each copy, not a hash of all the live turns.
        and exists (select from yoke_private.live_turns t where t.monologue_id = i.monologue_id offset 0)
    )
    or exists (select from yoke_private.outbox_of('ingestion', tenant_id) o where o.message_id = post_id)
    or exists (
      select from yoke_private.outbox_of('egress', tenant_id) o
      where o.message_id = post_id or (o.turn_id = any (turn_ids) and o.message_id is not null)
    );
  has_failed := exists (select from yoke_private.ended_turns t where t.id = any (turn_ids) and t.status = 'failed');
  return next;
end $$;

comment on function yoke.conversation_reply_progress is
  'How far agents are with a post; by default the caller''s latest. '
  'Once is_pending is false, their replies are at or before last_seq. No row if there is no such post.';
call yoke_private.allow('member', 'yoke.conversation_reply_progress');
call yoke_private.pin_plans('yoke.conversation_reply_progress');
--! EndIncluded turns/conversation_reply_progress.sql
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
select c.id, c.tenant_id, coalesce(child.root_id, v.conversation_id) as conversation_id, v.actor_id, c.turn_id,
  c.name, v.input, c.decision as status, c.decided_by, c.reason, c.created_at,
  case when c.decision = 'pending' then c.due_at end as expires_at,
  c.decided_at, c.requester_actor_id, case when c.asks_requester then 'requester' else 'app' end as approver,
  child.id as child_conversation_id
from yoke_private.tool_calls c join yoke.tool_calls v on v.id = c.id
  left join lateral (select * from yoke_private.children k where k.id = v.conversation_id limit 1) child on true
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
--! Included tools/calls_expire.sql
-- Ends approvals and external calls that are past their deadline. True if there may be more.
create or replace function yoke_private.calls_expire(p_max integer default 200, p_skip integer default 0)
returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due record;
  v_call yoke_private.tool_calls;
  v_expired integer := 0;
begin
  for v_due in
    select c.id, c.turn_id, monologue.id as monologue_id from (
      select c.id, c.turn_id from yoke_private.tool_calls c where c.due_at <= yoke_private.now()
      order by c.due_at offset p_skip
    ) c, lateral (
      select m.id from yoke.conversations m
      where m.id = (select t.monologue_id from yoke_private.live_turns t where t.id = c.turn_id)
      for no key update skip locked
    ) monologue
    limit p_max
  loop
    -- An app that holds the call may be about to complete it.
    select * into v_call from yoke_private.tool_calls c
    where c.id = v_due.id and c.due_at <= yoke_private.now() for no key update skip locked;
    continue when not found;
    update yoke_private.tool_calls c set decision = 'expired', decided_at = yoke_private.now()
    where c.id = v_call.id and c.decision = 'pending';
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', v_call.id, 'isError', true, 'output', case
        when v_call.status = 'approval' then 'The approval expired before anyone decided, so the call did not run.'
        when v_call.attempts = 0 then 'The call timed out: nothing took it before its deadline.'
        else 'The call timed out: it was taken, but no result came before its deadline.'
      end
    )));
    v_expired := v_expired + 1;
  end loop;
  return v_expired = p_max;
end $$;

call yoke_private.pin_plans('yoke_private.calls_expire');
--! EndIncluded tools/calls_expire.sql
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
--! Included tools/subschemas.sql
-- A JSON Schema and every schema inside it. `owner` is the nearest one, itself included, that describes a new value.
create or replace function yoke_private.subschemas(p_schema jsonb)
returns table (path text[], owner text[], schema jsonb)
language sql immutable as $$
  with recursive found (path, owner, schema) as (
    select '{}'::text[], '{}'::text[], p_schema
    union all
    select f.path || inside.steps,
      case when k.key in ('allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else', 'dependentSchemas')
        then f.owner else f.path || inside.steps
      end,
      inside.schema
    from found f, jsonb_each(case jsonb_typeof(f.schema) when 'object' then f.schema end) k, lateral (
      select array[k.key], k.value
      where jsonb_typeof(k.value) = 'object' and k.key in (
        'items', 'additionalItems', 'contains', 'unevaluatedItems', 'additionalProperties', 'propertyNames',
        'unevaluatedProperties', 'not', 'if', 'then', 'else'
      )
      union all
      select array[k.key, (e.position - 1)::text], e.value
      from jsonb_array_elements(case jsonb_typeof(k.value) when 'array' then k.value end)
        with ordinality e (value, position)
      where k.key in ('allOf', 'anyOf', 'oneOf', 'prefixItems', 'items')
      union all
      select array[k.key, e.key], e.value
      from jsonb_each(case jsonb_typeof(k.value) when 'object' then k.value end) e
      where k.key in ('properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions')
    ) inside (steps, schema)
  )
  select * from found
$$;
--! EndIncluded tools/subschemas.sql
--! Included tools/is_pattern.sql
-- Whether JavaScript can read this regular expression, as far as its brackets and groups tell. PostgreSQL's own
-- dialect is another one, so trying it here would refuse good patterns.
create or replace function yoke_private.is_pattern(p_pattern text) returns boolean
language plpgsql immutable as $$
declare
  -- Each escape and each class becomes a letter, and each group opens with a bare parenthesis.
  v_bare text := regexp_replace(regexp_replace(regexp_replace(
    p_pattern, '\\.', 'x', 'g'), '\[[^]]*\]', 'x', 'g'), '\(\?([=!]|<[=!]|<[^>]+>|[ims-]*:)', '(', 'g');
begin
  return v_bare !~ '[[\\]|(^|[(|])[*+?]|[*+?][*+]' and (
    select coalesce(min(depth) >= 0 and sum(step) = 0, true)
    from (
      select s.step, sum(s.step) over (order by c.position) as depth
      from string_to_table(regexp_replace(v_bare, '[^()]', '', 'g'), null) with ordinality c (mark, position),
        lateral (select case c.mark when '(' then 1 else -1 end) s (step)
    ) nesting
  );
end $$;
--! EndIncluded tools/is_pattern.sql
--! Included tools/keyword_fault.sql
-- What a JSON Schema keyword's value must be, if it is not. Any draft's form will do, and null means unset.
create or replace function yoke_private.keyword_fault(p_keyword text, p_value jsonb) returns text
language sql immutable as $$
  select case
    when v.kind = 'null' then null
    when p_keyword = 'type' then case
      when p_value = '[]' or not '["object", "array", "string", "number", "integer", "boolean", "null"]' @> p_value
      then 'object, array, string, number, integer, boolean or null, or a list of these'
    end
    when p_keyword = 'required' then case
      when v.kind not in ('array', 'boolean') or (v.kind = 'array' and p_value @? '$[*] ? (@.type() != "string")')
      then 'a list of names'
    end
    when p_keyword = 'pattern' then case
      when v.kind <> 'string' or not yoke_private.is_pattern(p_value #>> '{}') then 'a JavaScript regular expression'
    end
    when p_keyword ~ '^(min|max)(Length|Items|Properties|Contains)$' then case
      when not p_value @? 'strict $ ? (@.type() == "number" && @ >= 0 && @.floor() == @)' then 'a whole number'
    end
    when p_keyword = 'multipleOf' then case when not p_value @? 'strict $ ? (@ > 0)' then 'a number above zero' end
    when p_keyword in ('minimum', 'maximum') and v.kind <> 'number' then 'a number'
    when p_keyword in ('exclusiveMinimum', 'exclusiveMaximum') and v.kind not in ('number', 'boolean') then 'a number'
    when p_keyword in ('$ref', 'format') and v.kind <> 'string' then 'a string'
    when p_keyword = 'uniqueItems' and v.kind <> 'boolean' then 'true or false'
    when p_keyword = 'enum' and v.kind <> 'array' then 'a list'
    when p_keyword in ('allOf', 'anyOf', 'oneOf', 'prefixItems') and (v.kind <> 'array' or p_value = '[]')
      then 'a list of schemas'
    when p_keyword in ('properties', 'patternProperties', 'dependentSchemas') and v.kind <> 'object' then 'an object'
    when p_keyword in ('items', 'contains', 'additionalProperties', 'propertyNames', 'not', 'if', 'then', 'else')
      and v.kind not in ('object', 'boolean') and (p_keyword, v.kind) <> ('items', 'array') then 'a schema'
  end
  from (select jsonb_typeof(p_value)) v (kind)
$$;
--! EndIncluded tools/keyword_fault.sql
--! Included tools/schema_fault.sql
-- Why a worker could not check calls against this JSON Schema, or null.
-- The planner expects millions of rows here, and would spend a second on compiling the query.
create or replace function yoke_private.schema_fault(p_schema jsonb) returns text
language sql immutable set jit = off as $$
  with recursive schemas as (
    select * from yoke_private.subschemas(p_schema)
  ), refs as (
    select s.path, s.owner, r.ref, case when r.ref ~ '^#(/[^%]*)?$' then array(
      select replace(replace(p.step, '~1', '/'), '~0', '~')
      from unnest(string_to_array(substr(r.ref, 3), '/')) with ordinality p (step, position) order by p.position
    ) end as target
    from schemas s, lateral (select s.schema ->> '$ref') r (ref) where r.ref is not null
  ), leads (origin, target) as (
    -- From a reference to those that apply to the same value once it is followed.
    select r.path, r.target from refs r
    union
    select l.origin, r.target from leads l join refs r on r.owner = l.target
  )
  select fault from (
    select format('has no schema at /%s', array_to_string(s.path, '/'))
    from schemas s where jsonb_typeof(s.schema) not in ('object', 'boolean')
    union all
    select format('must have %s at /%s', f.wanted, array_to_string(s.path || k.key, '/'))
    from schemas s, jsonb_each(case jsonb_typeof(s.schema) when 'object' then s.schema end) k,
      yoke_private.keyword_fault(k.key, k.value) f (wanted)
    where f.wanted is not null
    union all
    select format('has the $ref "%s", which names nothing in the schema', r.ref) from refs r
    where case when r.target is not null then p_schema #> r.target is null
      else r.ref !~ '^#' and not exists (select from schemas s where s.schema ?| '{$id,id}')
    end
    union all
    select 'has a $ref that leads back to itself' from leads l join refs r on r.path = l.origin and r.owner = l.target
  ) faults (fault)
  limit 1
$$;
--! EndIncluded tools/schema_fault.sql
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
  delete from yoke_private.tools t
  where t.name = tool_drop.name and t.tenant_id is not distinct from tool_drop.tenant_id;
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
--! Included relay/abridge.sql
-- Stands in for long parts in a copy of history, of which every branch and every agent that joins gets its own.
-- Null if they are short. The copy's trace names the original, and whole_body reads from that.
create or replace function yoke_private.abridge(p_parts jsonb) returns jsonb
language sql stable
return case when pg_column_size(p_parts) > 400 then jsonb_build_array(jsonb_build_object(
  'type', 'text', 'format', 'plain', 'text', concat(left(p_parts #>> '{0,text}', 80), '[... abridged]')
)) end;
--! EndIncluded relay/abridge.sql
--! Included relay/copy_cost.sql
-- The work of making a copy, where a short message's is 1. Text is stored and perhaps indexed, and each agent that
-- hears the copy gets a row in the outbox.
create or replace function yoke_private.copy_cost(p_body jsonb, p_listeners bigint default 0) returns integer
language sql stable
return 1 + pg_column_size(p_body) / 1024 + p_listeners / 2;
--! EndIncluded relay/copy_cost.sql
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
--! Included relay/ingest.sql
-- Copies forum messages into monologues. Only text and media cross, and meta is rebuilt, so nothing can be forged.
-- The recorded settings win over the worker's own, which count only while it is not on record itself.
create or replace function yoke_private.ingest(p_rows yoke_private.outbox[], p_definitions jsonb) returns void
language plpgsql as $$
begin
  p_definitions := p_definitions || yoke_private.recorded_settings();
  perform yoke_private.append(array(
    select yoke_private.new_message(
      j.tenant_id, j.monologue_id, p_in_monologue => true, p_source_id => m.id,
      p_body => jsonb_build_object('parts', coalesce(cut.parts, portable.parts), 'meta', jsonb_strip_nulls(
        jsonb_build_object(
          'sourceConversationId', j.forum_id, 'sourceMessageId', m.id, 'sourceActorId', (who.author).id,
          'followUp', m.body #> '{meta,followUp}'
        )
      )),
      -- What was posted in the agent's name is copied as its own. Having a source, it is not forwarded again.
      p_author => case when (who.author).id = j.actor_id then j.monologue_participant_id end,
      p_gate => coalesce(o.gate, yoke_private.gate(m, (who.author).is_agent, who.agent, who.stint, p_definitions)),
      p_trace => jsonb_strip_nulls(yoke_private.speaker(who.author) || jsonb_build_object(
        'sentAt', m.created_at,
        'sourceType', nullif(m.type, 'message'),
        'targetMessageId', (select target.id from yoke_private.target_of(m.id) target),
        'wholeIn', case when cut.parts is not null then m.id end,
        'gateGuessed', nullif(o.gate is null and not yoke_private.is_defined(who.agent, p_definitions), false)
      ))
    )
    -- 1. Each row's join and message.
    from unnest(p_rows) with ordinality o, yoke_private.join_by_id(o.join_id) j,
      yoke_private.message_by_id(o.message_id) m,
      -- 2. The parts that may cross. `offset 0` has a value worked out once, however often it is used above.
      lateral (select yoke_private.portable_parts(m.body, true) as parts offset 0) portable,
      lateral (select case when o.gate = 'history' then yoke_private.abridge(portable.parts) end as parts) cut,
      -- 3. Who wrote the message, and who reads it.
      lateral (
        select
          (
            select a from yoke.actors a
            where a.id = (select p.actor_id from yoke.participants p where p.id = m.author_participant_id)
          ) as author,
          (select i from yoke.actor_instances i where i.actor_id = j.actor_id) as agent,
          (select p.metadata from yoke.participants p where p.id = j.forum_participant_id) as stint
        offset 0
      ) who
    where portable.parts is not null
    order by o.ordinality
  ));
end $$;
--! EndIncluded relay/ingest.sql
--! Included relay/outbox_copy.sql
-- Deletes these rows and makes their copies, so that both happen or neither does.
create or replace function yoke_private.outbox_copy(p_stage text, p_ids bigint[], p_definitions jsonb) returns void
language plpgsql as $$
declare
  v_rows yoke_private.outbox[];
begin
  with taken as (
    -- One lookup for each id. Planned while the table is empty, `id = any` would read the whole stage.
    delete from yoke_private.outbox o where o.ctid = any (array(
      select (select r.ctid from yoke_private.outbox r where r.stage = p_stage and r.id = given.id)
      from unnest(p_ids) given (id)
    ))
    returning o
  )
  select array_agg(t.o order by (t.o).id) into v_rows from taken t;
  if p_stage = 'ingestion' then
    perform yoke_private.ingest(v_rows, p_definitions);
  else
    perform yoke_private.forward(v_rows, p_definitions);
  end if;
end $$;
--! EndIncluded relay/outbox_copy.sql
--! Included relay/outbox_copy_singly.sql
-- Finds what made a batch fail. A failing row is set aside, and the later rows of its join stay behind it.
create or replace function yoke_private.outbox_copy_singly(p_stage text, p_ids bigint[], p_definitions jsonb)
returns void
language plpgsql as $$
declare
  v_row yoke_private.outbox;
  v_held uuid[] := '{}';
  v_began timestamptz;
begin
  for v_row in select * from yoke_private.outbox o where o.stage = p_stage and o.id = any (p_ids) order by o.id loop
    continue when v_row.join_id = any (v_held);
    v_began := yoke_private.stopwatch();
    begin
      perform yoke_private.outbox_copy(p_stage, array[v_row.id], p_definitions);
      set constraints all immediate;
    exception when query_canceled or others then
      v_held := v_held || v_row.join_id;
      update yoke_private.outbox o set
        attempts = o.attempts + 1, error = sqlerrm, retry_at = yoke_private.clock() + delay
      from yoke_private.set_aside_delay(sqlstate, sqlerrm, v_began, v_row.attempts) delay
      where o.stage = p_stage and o.id = v_row.id and delay is not null;
      -- statement_timeout has come, and what was copied before it is kept.
      exit when sqlstate = '57014';
    end;
  end loop;
end $$;
--! EndIncluded relay/outbox_copy_singly.sql
--! Included relay/outbox_drain.sql
-- One batch of ingestion or egress, which costs about as much as p_max_rows short messages. It is shared evenly among
-- the tenants from just after p_after_tenant to `last_tenant`. p_definitions holds the settings in the worker's own
-- file, by agent name. With p_await, the batch is for that destination alone.
-- `left_over` names a destination that still has rows: because the batch was full, because another transaction holds
-- it, or because its next row `is_large` and needs a batch of its own.
create or replace function yoke_private.outbox_drain(
  p_stage text, p_max_rows integer, p_definitions jsonb, p_singly boolean, p_await uuid,
  p_after_tenant text default '', p_only_tenant text default null,
  out copied integer, out left_over uuid, out is_large boolean, out last_tenant text
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_tenants text[];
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
    v_tenants := yoke_private.outbox_tenants(p_stage, p_after_tenant, p_max_rows);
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
    return;
  elsif p_only_tenant is null then
    v_tenants := yoke_private.outbox_tenants(p_stage, last_tenant, 20);
  end if;
  select o.destination_id into left_over from unnest(v_tenants) tenant (id), lateral (
    select * from yoke_private.outbox_ready(p_stage) o where o.tenant_id = tenant.id
    order by o.id limit 20 / cardinality(v_tenants) + 1
  ) o order by random() limit 1;
end $$;

call yoke_private.pin_plans('yoke_private.outbox_drain');
--! EndIncluded relay/outbox_drain.sql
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
--! Included relay/outbox_of.sql
-- One tenant's rows of a stage, found without passing over any other's.
create or replace function yoke_private.outbox_of(p_stage text, p_tenant_id text) returns setof yoke_private.outbox
language sql stable as $$
  select * from yoke_private.outbox o where o.stage collate "C" = p_stage and o.tenant_id || '' = p_tenant_id
$$;
--! EndIncluded relay/outbox_of.sql
--! Included relay/outbox_ready.sql
-- A stage's rows, with the conversation that each writes to, less those behind a row that is set aside.
-- The expressions are those of the index by tenant, and `h.stage || ''` keeps that check on the index of such rows.
create or replace function yoke_private.outbox_ready(p_stage text)
returns table (id bigint, tenant_id text, cost integer, destination_id uuid)
language sql stable as $$
  select o.id + 0, o.tenant_id || '', o.cost, (
    select case p_stage when 'ingestion' then j.monologue_id else j.forum_id end
    from yoke_private.joins j where j.id = o.join_id
  )
  from yoke_private.outbox o
  where o.stage collate "C" = p_stage
    and o.join_id <> all (array(
      select h.join_id from yoke_private.outbox h where h.retry_at > yoke_private.now() and h.stage || '' = p_stage
    ))
$$;
--! EndIncluded relay/outbox_ready.sql
--! Included relay/outbox_share.sql
-- Chooses each tenant's oldest rows, up to a cost of p_share, and locks their destinations. A row that would hold the
-- batch up by itself ends its tenant's share, and `large` lists the destinations of such rows.
-- With p_only, the rows are all for that destination, and may be of any size.
create or replace function yoke_private.outbox_share(
  p_stage text, p_tenants text[], p_share integer, p_only uuid, out ids bigint[], out large uuid[]
)
language plpgsql as $$
declare
  v_most constant integer := 100;
  v_locked uuid[];
  v_owners text[];
  v_seen bigint[];
begin
  select array_agg(head.destination_id), array_agg(tenant.id), array_agg(head.id) into v_locked, v_owners, v_seen
  from unnest(p_tenants) tenant (id), lateral (
    select o.id, o.destination_id
    from (
      -- The limit bounds the search past locked destinations, for which other tenants wait. It also puts the order
      -- before the locks, so that only the rows which are taken get locked.
      select * from yoke_private.outbox_ready(p_stage) o where o.tenant_id = tenant.id
      order by o.id limit 2000
    ) o, lateral (select from yoke.conversations c where c.id = o.destination_id for no key update skip locked) c
    where p_only is null or o.destination_id = p_only
    limit p_share
  ) head;
  if v_locked is null then
    return;
  end if;

  -- Read again under the locks, so that each destination's rows are taken from its first.
  select array_agg(head.id) filter (where head.largest <= v_most or p_only is not null),
    array_agg(head.destination_id) filter (where head.cost > v_most and p_only is null)
  into ids, large
  from (
    select s.tenant_id as id, max(s.id) as last_id from unnest(v_owners, v_seen) s (tenant_id, id) group by s.tenant_id
  ) tenant, lateral (
    select o.*, max(o.cost) over up_to_here as largest, sum(o.cost) over up_to_here - o.cost as spent
    from (
      select * from yoke_private.outbox_ready(p_stage) o
      where o.tenant_id = tenant.id and o.id <= tenant.last_id and o.destination_id = any (v_locked)
      order by o.id limit p_share
    ) o
    window up_to_here as (order by o.id)
  ) head
  where head.spent < p_share;
end $$;
--! EndIncluded relay/outbox_share.sql
--! Included relay/outbox_tenants.sql
-- The tenants with rows that are ready, going round from just after p_after.
create or replace function yoke_private.outbox_tenants(p_stage text, p_after text, p_max integer) returns text[]
language plpgsql stable as $$
declare
  v_tenants text[] := '{}';
  v_next text := p_after;
  v_wrapped boolean := p_after = '';
begin
  while cardinality(v_tenants) < p_max loop
    select o.tenant_id into v_next from yoke_private.outbox_ready(p_stage) o
    where o.tenant_id > v_next order by o.tenant_id, o.id limit 1;
    if found then
      exit when v_next = v_tenants[1];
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
    jsonb_path_query_array(
      p_result.body, '$.parts[last + 1 - $forumFiles to last] ? (exists(@.blobId))', p_result.trace
    ),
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
--! Included checks/normalise_part.sql
create or replace function yoke_private.normalise_part(p_path text, p_part jsonb) returns jsonb
language plpgsql immutable as $$
declare
  v_type text := yoke_private.check_type(p_path, p_part, 'object') ->> 'type';
  v_part jsonb;
begin
  if v_type = 'text' then
    if p_part -> 'format' not in ('"plain"', '"markdown"') then
      raise exception '%.format must be plain or markdown', p_path using errcode = 'YK400';
    end if;
    v_part := jsonb_build_object(
      'type', v_type,
      'text', yoke_private.check_type(p_path || '.text', p_part -> 'text', 'string'),
      'format', coalesce(p_part ->> 'format', 'plain')
    );
  elsif v_type in ('image', 'audio', 'video', 'file') then
    if p_part ?| array['data', 'bytes', 'base64', 'url'] then
      raise exception '% must not hold inline bytes: register a blob and pass its blobId', p_path
        using errcode = 'YK400';
    end if;
    if yoke_private.to_uuid(p_part ->> 'blobId') is null then
      raise exception '%.blobId must be a uuid', p_path using errcode = 'YK400';
    end if;
    v_part := jsonb_build_object('type', v_type, 'blobId', lower(p_part ->> 'blobId'));
    if p_part ? 'caption' then
      v_part['caption'] := yoke_private.check_type(p_path || '.caption', p_part -> 'caption', 'string');
    end if;
  elsif v_type = 'reasoning' then
    v_part := jsonb_build_object(
      'type', v_type, 'text', yoke_private.check_type(p_path || '.text', p_part -> 'text', 'string')
    );
  elsif v_type in ('tool_call', 'tool_result') then
    v_part := jsonb_build_object('type', v_type, 'toolCallId', yoke_private.name_field(p_path, p_part, 'toolCallId'));
    if v_type = 'tool_call' then
      v_part['name'] := yoke_private.name_field(p_path, p_part, 'name');
      v_part['input'] := yoke_private.required_field(p_path, p_part, 'input');
      if p_part ? 'checkedInput' then
        v_part['checkedInput'] := p_part -> 'checkedInput';
      end if;
    else
      v_part['output'] := yoke_private.required_field(p_path, p_part, 'output');
      v_part['isError'] := yoke_private.check_type(
        p_path || '.isError', coalesce(p_part -> 'isError', 'false'), 'boolean'
      );
    end if;
  else
    raise exception '%.type must be text, image, audio, video, file, reasoning, tool_call or tool_result', p_path
      using errcode = 'YK400';
  end if;
  if p_part ? 'providerData' then
    v_part['providerData'] := p_part -> 'providerData';
  end if;
  return v_part;
end $$;
--! EndIncluded checks/normalise_part.sql
--! Included compaction/monologue_carry.sql
-- Fills a new monologue: the summary, then copies of the kept messages. Copies are never forwarded, and start no turn.
-- Reasoning and providerData stay behind, because providers bind them to the history that came before.
create or replace function yoke_private.monologue_carry(
  p_old_id uuid, p_join yoke_private.joins, p_summary text, p_kept integer[]
) returns void
language plpgsql as $$
declare
  v_kept yoke.messages[] := array(
    select m from yoke.messages m
    where m.conversation_id = p_old_id and m.seq = any (p_kept) and m.body @? '$.parts[*] ? (@.type != "reasoning")'
    order by m.seq
  );
  v_seqs integer[] := array(select m.seq from unnest(v_kept) m order by m.seq);
begin
  perform yoke_private.append(
    yoke_private.new_message(
      p_join.tenant_id, p_join.monologue_id, yoke_private.normalise_body(yoke_private.text_body(p_summary, 'markdown')),
      p_in_monologue => true, p_trace => '{"note": "summary"}'
    ) || array(
      select yoke_private.new_message(
        m.tenant_id, p_join.monologue_id,
        jsonb_set(m.body, '{parts}', (
          select jsonb_agg(p.part - 'providerData' order by p.position)
          from jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
          where p.part ->> 'type' <> 'reasoning'
        )),
        p_in_monologue => true, p_type => m.type, p_source_id => m.id, p_turn_id => m.turn_id, p_gate => m.gate,
        p_author => (
          select p.id from yoke.participants p
          where p.conversation_id = p_join.monologue_id and p.actor_id = yoke_private.actor_of(m.author_participant_id)
        ),
        p_trace => jsonb_strip_nulls(jsonb_build_object('sentAt', m.created_at)
          || (coalesce(m.trace, '{}') - 'inputTokens' - 'outputTokens')
          || jsonb_build_object('sawSeq', 1 + width_bucket((m.trace ->> 'sawSeq')::integer, v_seqs)))
      )
      from unnest(v_kept) m order by m.seq
    )
  );
end $$;
--! EndIncluded compaction/monologue_carry.sql
--! Included conversions/table_rules.sql
-- A row goes with its blob, from which it can be made again. A tenant's rows go last, since blobs are locked first.
call yoke_private.declare_table(
  'yoke_private.conversions', p_position => 910,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'none'
);
--! EndIncluded conversions/table_rules.sql
--! Included conversions/conversion_get.sql
-- Gives a blob's conversion, if it has one. Use keeps it for another 30 days, with at most one write a day.
create or replace function yoke_private.conversion_get(p_tenant_id text, p_blob_id uuid)
returns table (media_type text, data bytea, text text, note text)
language plpgsql as $$
begin
  update yoke_private.conversions c set expires_at = yoke_private.now() + interval '30 days'
  where (c.blob_id, c.tenant_id) = (
    select used.blob_id, used.tenant_id from yoke_private.conversions used
    where used.blob_id = p_blob_id and used.tenant_id = p_tenant_id and used.is_final
      and used.expires_at < yoke_private.now() + interval '29 days'
    for no key update skip locked
  );
  return query select c.media_type, c.data, c.text, c.note from yoke_private.conversions c
    where c.blob_id = p_blob_id and c.tenant_id = p_tenant_id and c.expires_at > yoke_private.now();
end $$;

call yoke_private.pin_plans('yoke_private.conversion_get');
--! EndIncluded conversions/conversion_get.sql
--! Included conversions/conversion_put.sql
-- Stores a conversion, unless another worker's stands, or the blob is gone or being erased.
create or replace function yoke_private.conversion_put(
  p_tenant_id text, p_blob_id uuid, p_is_final boolean,
  p_media_type text default null, p_data bytea default null, p_text text default null, p_note text default null
) returns void
language plpgsql as $$
begin
  insert into yoke_private.conversions as c (tenant_id, blob_id, media_type, data, text, note, is_final, expires_at)
  select b.tenant_id, b.id, p_media_type, p_data, p_text, p_note, p_is_final,
    yoke_private.now() + case when p_is_final then interval '30 days' else interval '1 hour' end
  from yoke.blobs b where b.id = p_blob_id and b.tenant_id = p_tenant_id
  for key share skip locked
  on conflict (blob_id, tenant_id) do update
    set (media_type, data, text, note, is_final, expires_at)
      = (excluded.media_type, excluded.data, excluded.text, excluded.note, excluded.is_final, excluded.expires_at)
    where not c.is_final;
end $$;

call yoke_private.pin_plans('yoke_private.conversion_put');
--! EndIncluded conversions/conversion_put.sql
--! Included conversions/conversions_prune.sql
-- Deletes a batch of the conversions whose time is up.
create or replace function yoke_private.conversions_prune() returns void
language plpgsql as $$
begin
  delete from yoke_private.conversions c where c.ctid = any (array(
    select old.ctid from yoke_private.conversions old where old.expires_at <= yoke_private.now()
    order by old.expires_at limit 1000 for update skip locked
  ));
end $$;
--! EndIncluded conversions/conversions_prune.sql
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
--! Included stream/stream_prune.sql
-- Deletes the oldest rows that are past retention. True if there may be more.
create or replace function yoke_private.stream_prune(p_max integer default 2000, p_skip integer default 0)
returns boolean
language plpgsql as $$
declare
  v_before timestamptz := yoke_private.now() - (select s.stream_retention from yoke_private.settings s);
  v_deleted integer;
begin
  delete from yoke.stream s where s.id = any (array(
    select s.id from yoke.stream s
    where s.id = any (array(select oldest.id from yoke.stream oldest order by oldest.id offset p_skip limit p_max))
      and s.created_at < v_before
    for update skip locked
  ));
  get diagnostics v_deleted = row_count;
  return v_deleted = p_max;
end $$;

call yoke_private.pin_plans('yoke_private.stream_prune');
--! EndIncluded stream/stream_prune.sql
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
        s.include_monologues or (
          (select c.join_id is null from yoke.conversations c where c.id = e.conversation_id)
          and (select c.id from yoke_private.child_by_id(e.conversation_id) c) is null
        )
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
    select c.join_id is not null or exists (select from yoke_private.child_by_id(c.id)) into p_include_monologues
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
--! Included subscriptions/subscriptions_prune.sql
-- Deletes finished deliveries that are past retention, the queues of ended subscriptions, and early events that
-- nothing followed. True if there may be more.
create or replace function yoke_private.subscriptions_prune(p_max integer default 2000) returns boolean
language plpgsql as $$
declare
  v_before timestamptz := yoke_private.now() - (select s.stream_retention from yoke_private.settings s);
  v_deleted integer;
begin
  with recursive queued (id) as (
    select '00000000-0000-0000-0000-000000000000'::uuid
    union all
    select least(
      (select e.subscription_id from yoke_private.unpulled_events e where e.subscription_id > q.id order by 1 limit 1),
      (
        select d.subscription_id from yoke_private.deliveries d
        where d.subscription_id > q.id and d.finished_at is null order by 1 limit 1
      )
    ) from queued q where q.id is not null
  ), ended as (
    select q.id from queued q except select s.id from yoke_private.subscriptions s
  ), unpulled as (
    delete from yoke_private.unpulled_events e where e.ctid = any (array(
      select e.ctid from yoke_private.unpulled_events e
      where e.subscription_id = any (array(table ended)) limit p_max for update skip locked
    )) returning 1
  ), unsent as (
    delete from yoke_private.deliveries d where d.id = any (array(
      select d.id from yoke_private.deliveries d
      where d.subscription_id = any (array(table ended)) and d.finished_at is null limit p_max for update skip locked
    )) returning 1
  ), finished as (
    delete from yoke_private.deliveries d where d.id = any (array(
      select old.id
      from (
        -- Each status is one range of the index on finished deliveries.
        values ('sent', v_before), ('skipped', v_before), ('failed', v_before - interval '30 days')
      ) kept (status, since), lateral (
        select d.id from yoke_private.deliveries d
        where d.status = kept.status and d.finished_at < kept.since limit p_max for update skip locked
      ) old
    )) returning 1
  ), early as (
    delete from yoke_private.early_events e where e.ctid = any (array(
      select e.ctid from yoke_private.early_events e
      where e.expires_at < yoke_private.now() limit p_max for update skip locked
    )) returning 1
  )
  select count(*) into v_deleted
  from (table unpulled union all table unsent union all table finished union all table early) deleted;
  return v_deleted >= p_max;
end $$;

call yoke_private.pin_plans('yoke_private.subscriptions_prune');
--! EndIncluded subscriptions/subscriptions_prune.sql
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
--! Included workers/jobs.sql
create or replace view yoke.jobs as
select j.task_identifier as task, null::uuid as turn_id, null::text as tenant_id,
  case when j.locked_at is null then 'queued' else 'running' end as status,
  j.attempts::integer, j.last_error,
  (select w.id from yoke_private.workers w where w.job_pool = j.locked_by) as worker_id,
  j.run_at, j.locked_at
from yoke_worker.jobs j
union all
select 'processor', t.id, t.tenant_id, t.status,
  t.failures + t.outages + t.crashes + (t.status = 'running')::integer, t.error, t.worker_id,
  t.run_at, t.claimed_at
from yoke_private.live_turns t
where t.status <> 'waiting';

comment on view yoke.jobs is
  'What workers are doing or will do: each Graphile Worker job, '
  'and each turn that the processor task holds or has yet to take.';
comment on column yoke.jobs.turn_id is 'Null for the task''s own job, which lasts while there is traffic.';
call yoke_private.allow('app', 'yoke.jobs');
--! EndIncluded workers/jobs.sql
--! Included workers/suspects.sql
create or replace view yoke.suspects as
select t.id as turn_id, t.tenant_id, t.status, t.worker_id, t.crashes as deaths, t.charges,
  t.crashes > 1 and t.company <= 1 as is_apart
from yoke_private.live_turns t
where t.crashes > 0;

comment on view yoke.suspects is 'The turns whose worker has died, and that have stored nothing since.';
comment on column yoke.suspects.worker_id is 'The worker that is running the turn now, if any.';
comment on column yoke.suspects.charges is 'The deaths that it is blamed for. At three it fails.';
comment on column yoke.suspects.is_apart is
  'It runs apart from other suspects, and is charged if its worker dies with no other there.';
call yoke_private.allow('app', 'yoke.suspects');
--! EndIncluded workers/suspects.sql
--! Included workers/turns_recover.sql
-- Frees the running turns that nobody works on: those of workers that are gone, and those that this worker
-- does not know it has, because the answer to its claim was lost.
create or replace function yoke_private.turns_recover(p_worker_id uuid, p_held uuid[]) returns void
language plpgsql as $$
declare
  v_turn record;
begin
  for v_turn in
    select t.id, t.fence, t.monologue_id, t.worker_id <> p_worker_id as crashed,
      count(*) filter (where t.crashes > 0) over (partition by t.worker_id)::integer as suspects
    from yoke_private.live_turns t
    where t.id = any (array(
      select r.id from yoke_private.live_turns r
      where r.status = 'running' and (
        -- A worker that was given up and has come back may claim just before its heartbeat registers it again.
        (r.worker_id <> all (array(select w.id from yoke_private.workers w))
          and r.claimed_at < yoke_private.now() - interval '2 seconds')
        or (r.worker_id = p_worker_id and r.claimed_at < yoke_private.now() - interval '5 seconds')
      )
      except select unnest(p_held)
    )) and t.worker_id is not null
  loop
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    perform case
      when v_turn.crashed then yoke_private.turn_suspect(t, v_turn.suspects)
      else yoke_private.turn_release(t.id, 'queued')
    end
    from yoke_private.live_turns t
    where t.id = v_turn.id and t.fence = v_turn.fence and t.monologue_id = v_turn.monologue_id;
  end loop;
end $$;
--! EndIncluded workers/turns_recover.sql
--! Included workers/epoch.sql
-- Names the present life of the data. It changes after a restart, a crash, a failover or a restore, which are the ways
-- to lose commits, and is null until the first heartbeat since. A dump does not keep xmin, nor a copy its source's oid.
create or replace function yoke_private.epoch() returns text
language plpgsql stable as $$
begin
  return (
    select concat_ws('-', date_part('epoch', u.since), u.xmin, d.oid)
    from yoke_private.uptime u, pg_database d
    where u.postmaster_started_at = pg_postmaster_start_time() and d.datname = current_database()
  );
end $$;
--! EndIncluded workers/epoch.sql
--! Included workers/check_epoch.sql
-- Guards a worker's statement. Both errors make it open another connection, and try again.
create or replace function yoke_private.check_epoch(p_epoch text) returns boolean
language plpgsql stable as $$
begin
  if current_setting('transaction_read_only')::boolean then
    raise exception 'the database is read-only' using errcode = 'read_only_sql_transaction';
  elsif yoke_private.epoch() is distinct from p_epoch then
    raise exception 'the database has been restarted, restored or replaced' using errcode = 'cannot_connect_now';
  end if;
  return true;
end $$;
--! EndIncluded workers/check_epoch.sql
--! Included workers/holds_verify.sql
-- Lets a worker into a new epoch, which it returns. Lost commits take fences and seqs back, so a hold proves nothing
-- until the database is seen to have the claim and the monologue that it rests on. Any other turn gets a fence beyond
-- the hold's. Null if one of those was locked, and the worker must ask again.
create or replace function yoke_private.holds_verify(p_worker_id uuid, p_holds jsonb) returns text
language plpgsql set lock_timeout = '1s' as $$
declare
  v_hold record;
  v_epoch text := yoke_private.epoch();
begin
  for v_hold in
    select t.id, t.monologue_id, h.fence
    from jsonb_to_recordset(p_holds) h (
      "turnId" uuid, fence integer, "monologueId" uuid, "lastSeq" integer, "lastMessageAt" timestamptz,
      "historyVersion" integer
    ), yoke_private.live_turn_by_id(h."turnId") t
    where t.fence <= h.fence and (
      t.fence = h.fence and t.worker_id = p_worker_id
      and h."lastMessageAt" is not distinct from (
        select m.created_at from yoke.messages m where m.conversation_id = h."monologueId" and m.seq = h."lastSeq"
      )
      and h."historyVersion" <= (select c.erasures from yoke.conversations c where c.id = h."monologueId")
      -- The version may have been reached again, by another erasure than the one that the worker knows of.
      and not exists (
        select from yoke.messages m where m.conversation_id = h."monologueId" and m.erased_at >= t.claimed_at
      )
    ) is not true
  loop
    perform from yoke.conversations c where c.id = v_hold.monologue_id for no key update skip locked;
    if not found then
      v_epoch := null;
      continue;
    end if;
    perform yoke_private.turn_release(t.id, 'queued')
    from yoke_private.live_turn_by_id(v_hold.id) t where t.status = 'running' and t.fence <= v_hold.fence;
    update yoke_private.live_turns t set fence = v_hold.fence + 1 where t.id = v_hold.id and t.fence <= v_hold.fence;
  end loop;
  return v_epoch;
end $$;

call yoke_private.pin_plans('yoke_private.holds_verify');
--! EndIncluded workers/holds_verify.sql
--! Included workers/clock_follow.sql
-- Notices that the server's clock has gone back, as it can in a failover, and takes back with it the times that measure
-- a silence or a delay. Left in the future, they would keep dead workers alive and queued work waiting.
create or replace function yoke_private.clock_follow(p_worker_id uuid) returns void
language plpgsql as $$
declare
  v_ahead interval;
  v_now timestamptz;
begin
  select greatest(
    max(w.seen_at),
    -- With no worker running, only the turns show what time it was.
    case when bool_or(w.id = p_worker_id) is not true then (select max(t.created_at) from yoke_private.live_turns t) end
  ) - yoke_private.clock()
  into v_ahead from yoke_private.workers w;
  if (v_ahead > interval '1 second') is not true then
    return;
  end if;

  v_now := yoke_private.clock();
  update yoke_private.uptime u set since = v_now where u.since > v_now;
  update yoke_private.workers w set
    seen_at = least(w.seen_at, v_now), steady_since = least(w.steady_since, v_now),
    started_at = least(w.started_at, v_now)
  where w.id = any (array(select id from yoke_private.workers for update skip locked));
  update yoke_private.live_turns t set
    run_at = case when t.run_at > v_now then t.run_at - v_ahead else t.run_at end,
    claimed_at = case when t.claimed_at > v_now then v_now else t.claimed_at end,
    created_at = least(t.created_at, v_now)
  where t.id = any (array(select id from yoke_private.live_turns for update skip locked));
  update yoke_private.outbox o set retry_at = o.retry_at - v_ahead
  where o.ctid = any (array(select ctid from yoke_private.outbox where retry_at > v_now for update skip locked));
  update yoke_private.deliveries d set run_at = d.run_at - v_ahead, in_doubt_at = d.in_doubt_at - v_ahead
  where d.id = any (array(
    select id from yoke_private.deliveries where finished_at is null and run_at > v_now for update skip locked
  ));
end $$;
--! EndIncluded workers/clock_follow.sql
--! Included workers/turns_set_aside.sql
-- For when the claim of even one turn is refused, or outlasts statement_timeout. Tries out the first turns of each
-- tenant, and puts those at fault off, with their error, so that the others can be claimed.
create or replace function yoke_private.turns_set_aside(p_worker_id uuid) returns void
language plpgsql set lock_timeout = '1s' as $$
declare
  v_turn record;
  v_began timestamptz;
begin
  for v_turn in
    select t.id, t.monologue_id, t.failures from yoke_private.live_turns t
    where t.status = 'queued' and t.run_at <= yoke_private.now()
    order by row_number() over (partition by t.tenant_id order by t.run_at), random() limit 50
  loop
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    v_began := yoke_private.stopwatch();
    begin
      update yoke_private.live_turns t set status = 'running', worker_id = p_worker_id, fence = t.fence + 1
      where t.id = v_turn.id and t.monologue_id = v_turn.monologue_id and t.status = 'queued';
      continue when not found;
      perform yoke_private.turns_advance(array[v_turn.id]);
      set constraints all immediate;
      raise sqlstate 'YT000';
    exception
      when sqlstate 'YT000' then
        null; -- It can be claimed, and the trial is undone.
      when query_canceled or others then
        perform yoke_private.turn_release(v_turn.id, 'queued', delay, sqlerrm)
        from yoke_private.set_aside_delay(sqlstate, sqlerrm, v_began, v_turn.failures) delay where delay is not null;
        exit when sqlstate = '57014';
    end;
  end loop;
end $$;

call yoke_private.pin_plans('yoke_private.turns_set_aside');
--! EndIncluded workers/turns_set_aside.sql
--! Included workers/work_surrender.sql
-- Takes its turns and deliveries from a worker that can beat but cannot work. No turn is blamed for that.
create or replace function yoke_private.work_surrender(p_worker_id uuid) returns void
language plpgsql as $$
declare
  v_turn record;
begin
  for v_turn in
    select t.id, t.monologue_id from yoke_private.live_turns t where t.status = 'running' and t.worker_id = p_worker_id
  loop
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    perform yoke_private.turn_release(t.id, 'queued') from yoke_private.live_turn_by_id(v_turn.id) t
    where t.worker_id = p_worker_id and t.monologue_id = v_turn.monologue_id;
  end loop;

  update yoke_private.deliveries d
  set status = 'pending', in_doubt_at = case when d.in_doubt_at is not null then yoke_private.now() end
  where d.id = any (array(
    select s.id from yoke_private.deliveries s where s.status = 'sending' and s.worker_id = p_worker_id
    for update skip locked
  ));
end $$;
--! EndIncluded workers/work_surrender.sql
--! Included workers/worker_disconnect.sql
-- Ends a silent worker's transactions of at least this age and, with no age, its listener. A statement left half sent
-- would hold its locks, and a listener that reads nothing would fill the server's queue of notifications.
-- Its idle connections time out by themselves, or belong to a pooler.
create or replace function yoke_private.worker_disconnect(p_worker yoke_private.workers, p_age interval) returns void
language plpgsql as $$
begin
  perform pg_terminate_backend(a.pid) from pg_stat_activity a
  -- A restored copy of the database still lists the workers of the original.
  where a.datname = current_database() and a.usename = current_user and (
    -- By the comment and not by the name, which a pooler's connection keeps for a moment when it changes hands.
    (starts_with(a.query, '/* yoke ' || p_worker.id)
      and abs(date_part('epoch', yoke_private.stopwatch() - a.xact_start))
      >= date_part('epoch', p_age))
    or (a.application_name = 'yoke listener ' || p_worker.id and p_worker.has_listened and p_age = '0')
  );
exception when insufficient_privilege then
  -- Some hosts deny the function, and then the server's keepalives have to do.
  return;
end $$;
--! EndIncluded workers/worker_disconnect.sql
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
--! Included workers/workers_reap.sql
-- Gives up workers that have been silent for 10 seconds, or for 3 if their listening connection has closed too.
-- Silence counts only from p_since: the judge must itself have been able to reach the database.
create or replace function yoke_private.workers_reap(p_since timestamptz) returns void
language plpgsql as $$
declare
  v_worker yoke_private.workers;
begin
  for v_worker in
    select w.* from yoke_private.workers w
    where case
      when greatest(w.seen_at, p_since) > yoke_private.now() - interval '3 seconds' then false
      when greatest(w.seen_at, p_since) < yoke_private.now() - interval '10 seconds' then true
      else w.has_listened
        and not exists (select from pg_stat_activity a where a.application_name = 'yoke listener ' || w.id)
    end
  loop
    perform from yoke_private.workers w where w.id = v_worker.id and w.seen_at = v_worker.seen_at
    for update skip locked;
    if found then
      perform yoke_private.worker_remove(v_worker.id);
      perform yoke_private.worker_disconnect(v_worker, interval '0');
    else
      -- Its own heartbeat may hold the row, cut off just before the commit. One that has just begun is left alone.
      perform yoke_private.worker_disconnect(v_worker, interval '5 seconds');
    end if;
  end loop;
end $$;
--! EndIncluded workers/workers_reap.sql
--! Included deploys/recorded_settings.sql
-- The settings that ingestion and egress act on, by agent name: those of the newest worker whose file has the agent.
-- A worker for one tenant alone has no say.
create or replace function yoke_private.recorded_settings() returns jsonb
language plpgsql stable as $$
declare
  v_settings jsonb := '{}';
  v_worker record;
begin
  for v_worker in select w.agents from yoke_private.workers w where w.only_tenant_id is null order by w.started_at loop
    v_settings := v_settings || v_worker.agents;
  end loop;
  return v_settings;
end $$;
--! EndIncluded deploys/recorded_settings.sql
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
    select from yoke_private.outbox_of('egress', p_tenant_id) o where o.turn_id = p_turn_id and o.message_id is not null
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
--! Included erasure/erase.sql
-- Erases messages of this tenant, with all that repeat them.
create or replace function yoke_private.erase(p_tenant_id text, p_message_ids uuid[]) returns void
language plpgsql as $$
begin
  perform yoke_private.removal_run('yoke_private.erase_attempt', p_tenant_id, p_message_ids);
end $$;
--! EndIncluded erasure/erase.sql
--! Included erasure/removal_run.sql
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
--! EndIncluded erasure/removal_run.sql
--! Included erasure/erase_attempt.sql
-- Turns messages, and all that repeat them, into tombstones. Then each table does what it has declared.
create or replace function yoke_private.erase_attempt(p_tenant_id text, p_message_ids uuid[], p_forum_wait text)
returns void
language plpgsql as $$
declare
  v_ids uuid[] := yoke_private.erasure_lock(p_message_ids, p_forum_wait);
  v_erased yoke.messages[];
  v_turn_ids uuid[];
  v_scope yoke_private.removal_scope;
begin
  with erased as (
    update yoke.messages m set
      body = '{"parts": []}', erased_at = yoke_private.clock(), trace = m.trace - 'author' - 'timeZone',
      gate = case when m.gate = 'answer' and m.turn_id is null then 'erased' else m.gate end
    where m.id = any (v_ids) and m.erased_at is null
    returning m
  )
  select array_agg(e.m order by (e.m).conversation_id, (e.m).seq), array_agg((e.m).turn_id)
  into v_erased, v_turn_ids from erased e;

  -- The current monologues too: a summary that is being written from an older one must be refused.
  update yoke.conversations c set erasures = c.erasures + 1 where c.id = any (array(
    select unnest(array[e.id, (select j.monologue_id from yoke_private.joins j where j.id = e.join_id)])
    from yoke.conversations e where e.id = any (array(select m.conversation_id from unnest(v_erased) m))
  ));
  perform yoke_private.emit(
    m.tenant_id, m.conversation_id, 'conversation.message.erased', jsonb_build_object('messageId', m.id, 'seq', m.seq)
  )
  from unnest(v_erased) m;

  v_scope.tenant_id := p_tenant_id;
  v_scope.message_ids := v_ids;
  v_scope.turn_ids := v_turn_ids;
  perform yoke_private.rules_apply('on_erase', v_scope);
end $$;
--! EndIncluded erasure/erase_attempt.sql
--! Included erasure/forums_delete_attempt.sql
-- Deletes forums with their children, and erases the mirrors that others hold of them. Call it through removal_run.
create or replace function yoke_private.forums_delete_attempt(p_tenant_id text, p_forum_ids uuid[], p_forum_wait text)
returns void
language plpgsql as $$
declare
  v_forum_ids uuid[] := yoke_private.with_children(p_forum_ids);
  v_mirror_ids uuid[] := yoke_private.mirrors_of(yoke_private.with_monologues(v_forum_ids));
  -- One of them may be waiting for its child's answer.
  v_parent_ids uuid[] := array(select c.parent_id from yoke_private.children c where c.id = any (p_forum_ids));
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
--! Included erasure/forums_of.sql
-- The forums that these messages belong to, directly or through a monologue.
create or replace function yoke_private.forums_of(p_message_ids uuid[]) returns uuid[]
language plpgsql stable as $$
begin
  return array(
    select distinct coalesce((select j.forum_id from yoke_private.joins j where j.id = c.join_id), c.id)
    from yoke.conversations c
    where c.id = any (array(select m.conversation_id from yoke.messages m where m.id = any (p_message_ids)))
  );
end $$;
--! EndIncluded erasure/forums_of.sql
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
--! Included erasure/with_monologues.sql
-- These forums, and every monologue that they have had.
create or replace function yoke_private.with_monologues(p_forum_ids uuid[]) returns uuid[]
language plpgsql stable as $$
begin
  return p_forum_ids || array(
    select c.id from yoke.conversations c
    where c.join_id = any (array(select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids)))
  );
end $$;
--! EndIncluded erasure/with_monologues.sql
--! Included erasure/undeclared_rows_delete.sql
-- A table that has declared nothing is not forgotten when a tenant is deleted.
create or replace function yoke_private.undeclared_rows_delete(p_tenant_id text) returns void
language plpgsql as $$
declare
  v_table_name text;
begin
  for v_table_name in select u.table_name from yoke_private.undeclared_tables() u where u.has_tenant_id order by 1 loop
    begin
      execute format('delete from %s where tenant_id = $1', v_table_name) using p_tenant_id;
    exception when undefined_table then
      null; -- An upgrade has just dropped it.
    end;
  end loop;
end $$;
--! EndIncluded erasure/undeclared_rows_delete.sql
--! Included erasure/erasure_lock.sql
-- Locks all that an erasure reaches, and returns it. Until then workers can make more copies, so it looks again.
create or replace function yoke_private.erasure_lock(p_message_ids uuid[], p_forum_wait text) returns uuid[]
language plpgsql as $$
declare
  v_locked uuid[] := '{}';
  v_reached uuid[];
begin
  loop
    v_reached := yoke_private.erasure_reach(p_message_ids);
    exit when not exists (select unnest(v_reached) except select unnest(v_locked));
    -- A forum that is found later comes out of order.
    perform yoke_private.forums_lock(
      yoke_private.forums_of(v_reached), case when v_locked = '{}' then p_forum_wait end
    );
    perform from yoke.messages m where m.id = any (v_reached) for update;
    v_locked := v_reached;
  end loop;
  return v_reached;
end $$;
--! EndIncluded erasure/erasure_lock.sql
--! Included erasure/forums_drop.sql
-- Deletes locked forums with their monologues, as each table has declared.
create or replace function yoke_private.forums_drop(p_forum_ids uuid[]) returns void
language plpgsql as $$
declare
  v_scope yoke_private.removal_scope;
begin
  v_scope.forum_ids := p_forum_ids;
  v_scope.join_ids := array(select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids));
  v_scope.conversation_ids := yoke_private.with_monologues(p_forum_ids);
  perform yoke_private.rules_apply('on_forum_delete', v_scope);
  perform yoke_private.wake('heartbeat');
end $$;
--! EndIncluded erasure/forums_drop.sql
--! Included erasure/tenant_delete.sql
create or replace function yoke.tenant_delete(tenant_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.removal_run(
    'yoke_private.tenant_delete_attempt', yoke_private.check_name('tenant_id', tenant_id), null
  );
end $$;

comment on function yoke.tenant_delete is 'Deletes everything that Yoke holds for a tenant.';
call yoke_private.allow('app', 'yoke.tenant_delete');
call yoke_private.pin_plans('yoke.tenant_delete');
--! EndIncluded erasure/tenant_delete.sql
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
--! Included limits/tables.sql
-- The limits that differ from their defaults. An empty tenant_id, which no tenant can have, stands for all of them.
create table yoke_private.limit_settings (
  tenant_id text not null,
  name text not null,
  value integer not null,
  primary key (tenant_id, name)
);

-- The other two are unlogged and have no foreign keys, so that counting a request never waits for the disk or for the
-- app's transaction. Losing them gives every actor a fresh start.

-- Each request moves restored_at on by its share of a minute, and is refused if that takes it over a minute ahead.
create unlogged table yoke_private.limit_rates (
  tenant_id text not null,
  actor_id uuid not null,
  name text not null,
  restored_at timestamptz not null,
  primary key (actor_id, name, tenant_id)
) with (fillfactor = 70);

-- A stream counts for as long as its server renews it, so those of a dead server lapse.
create unlogged table yoke_private.limit_streams (
  id uuid not null default gen_random_uuid(),
  tenant_id text not null,
  actor_id uuid not null,
  renewed_at timestamptz not null default yoke_private.clock(),
  primary key (id, tenant_id)
) with (fillfactor = 70);
create index limit_streams_actor on yoke_private.limit_streams (actor_id);
--! EndIncluded limits/tables.sql
--! Included limits/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.limit_settings',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.limit_rates', p_position => 870,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.limit_streams', p_position => 880,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'none'
);
--! EndIncluded limits/table_rules.sql
--! Included limits/limit_defaults.sql
-- Every limit with its default. All but the last two are requests a minute, and a route spends one by naming it.
create or replace function yoke_private.limit_defaults() returns jsonb
language sql immutable
return '{"posts": 120, "branches": 30, "searches": 120, "uploads": 60, "streams": 32, "body_bytes": 2097152}'::jsonb;
--! EndIncluded limits/limit_defaults.sql
--! Included limits/limit_value.sql
-- The limit that holds in a tenant: its own, else the installation's, else the default.
create or replace function yoke_private.limit_value(p_tenant_id text, p_name text) returns integer
language plpgsql stable as $$
begin
  if not coalesce(yoke_private.limit_defaults() ? p_name, false) then
    raise exception 'name must be one of %',
      array_to_string(array(select jsonb_object_keys(yoke_private.limit_defaults()) order by 1), ', ')
      using errcode = 'YK400';
  end if;
  return coalesce(
    (select s.value from yoke_private.limit_settings s where s.tenant_id = p_tenant_id and s.name = p_name),
    (select s.value from yoke_private.limit_settings s where s.tenant_id = '' and s.name = p_name),
    (yoke_private.limit_defaults() -> p_name)::integer
  );
end $$;
--! EndIncluded limits/limit_value.sql
--! Included limits/limit_list.sql
create or replace function yoke.limit_list(tenant_id text default null) returns table (name text, value integer)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select n, yoke_private.limit_value(tenant_id, n) from jsonb_object_keys(yoke_private.limit_defaults()) n order by n
$$;

comment on function yoke.limit_list is
  'The limits on each actor''s tokens in a tenant, or else in the tenants that have none of their own.';
call yoke_private.allow('app', 'yoke.limit_list');
--! EndIncluded limits/limit_list.sql
--! Included limits/limit_set.sql
create or replace function yoke.limit_set(name text, value integer, tenant_id text default null) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  tenant_id := case when tenant_id is null then '' else yoke_private.check_name('tenant_id', tenant_id) end;
  perform yoke_private.limit_value(tenant_id, name);
  if value < 1 then
    raise exception 'value must be at least 1' using errcode = 'YK400';
  elsif value is null then
    delete from yoke_private.limit_settings s where s.tenant_id = tenant_id and s.name = name;
  else
    insert into yoke_private.limit_settings values (tenant_id, name, value)
    on conflict on constraint limit_settings_pkey do update set value = excluded.value;
  end if;
end $$;

comment on function yoke.limit_set is
  'Changes a limit on each actor''s tokens, in one tenant or else for all that have none of their own. '
  'A null value takes the change back.';
call yoke_private.allow('app', 'yoke.limit_set');
--! EndIncluded limits/limit_set.sql
--! Included limits/limit_lock.sql
-- Has servers count an actor's requests one at a time. False if another seems to be stuck with the lock.
create or replace function yoke_private.limit_lock(p_actor_id uuid) returns boolean
language plpgsql set lock_timeout = '1s' as $$
begin
  perform pg_advisory_xact_lock(hashtext('yoke limits'), uuid_hash(p_actor_id));
  return true;
exception when lock_not_available then
  return false;
end $$;
--! EndIncluded limits/limit_lock.sql
--! Included limits/limit_spend.sql
-- Counts one request against a limit for a minute, under limit_lock. If there is no room, says how long that will last.
create or replace function yoke_private.limit_spend(p_tenant_id text, p_actor_id uuid, p_name text) returns interval
language plpgsql as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_latest timestamptz := v_now + interval '1 minute';
  v_share interval := interval '1 minute' / yoke_private.limit_value(p_tenant_id, p_name);
  v_restored_at timestamptz;
begin
  select r.restored_at into v_restored_at from yoke_private.limit_rates r
  where r.actor_id = p_actor_id and r.name = p_name for update skip locked;
  if not found then
    -- A row that was passed over is being deleted, and waiting for that would hold up every tenant's requests.
    if exists (select from yoke_private.limit_rates r where r.actor_id = p_actor_id and r.name = p_name) then
      return interval '1 second';
    end if;
    insert into yoke_private.limit_rates values (p_tenant_id, p_actor_id, p_name, v_now + v_share);
    return null;
  end if;

  -- It lies beyond v_latest only if the clock has gone back.
  v_restored_at := case when v_restored_at between v_now and v_latest then v_restored_at else v_now end + v_share;
  if v_restored_at > v_latest then
    return v_restored_at - v_latest;
  end if;
  update yoke_private.limit_rates r set restored_at = v_restored_at where r.actor_id = p_actor_id and r.name = p_name;
  return null;
end $$;
--! EndIncluded limits/limit_spend.sql
--! Included limits/limit_has_stream_left.sql
-- Whether an actor may open another stream, under limit_lock. It clears away those that have lapsed.
create or replace function yoke_private.limit_has_stream_left(p_tenant_id text, p_actor_id uuid) returns boolean
language plpgsql as $$
begin
  delete from yoke_private.limit_streams s where s.id = any (array(
    select old.id from yoke_private.limit_streams old
    where old.actor_id = p_actor_id and old.renewed_at < yoke_private.now() - interval '30 seconds'
    for update skip locked
  ));
  return (select count(*) from yoke_private.limit_streams s where s.actor_id = p_actor_id)
    < yoke_private.limit_value(p_tenant_id, 'streams');
end $$;
--! EndIncluded limits/limit_has_stream_left.sql
--! Included limits/limit_admit.sql
create or replace function yoke.limit_admit(requests jsonb)
returns table (
  item integer, tenant_id text, key_id uuid, actor_id uuid, expires_at timestamptz, body_bytes integer, stream_id uuid,
  refusal text, retry_after_seconds integer
)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_hashes bytea[] := array(
    select decode(r ->> 'hash', 'hex')
    from jsonb_array_elements(yoke_private.check_type('requests', requests, 'array')) r
  );
  v_rate text;
  v_is_stream boolean;
  v_wait interval;
begin
  -- In the order of the actors' locks, so that two servers cannot deadlock.
  for item, tenant_id, key_id, actor_id, expires_at in
    select * from yoke.key_authenticate(v_hashes) c order by uuid_hash(c.actor_id), c.item
  loop
    v_rate := requests -> item ->> 'rate';
    v_is_stream := requests -> item @> '{"isStream": true}';
    body_bytes := null;
    stream_id := null;
    refusal := null;
    v_wait := null;
    if actor_id is not null and requests -> item @> '{"hasBody": true}' then
      body_bytes := yoke_private.limit_value(tenant_id, 'body_bytes');
    end if;

    if actor_id is null or (v_rate is null and not v_is_stream) then
      null;
    elsif not yoke_private.limit_lock(actor_id) then
      refusal := 'another server is still counting this actor''s requests';
      v_wait := '1 second';
    elsif v_is_stream and not yoke_private.limit_has_stream_left(tenant_id, actor_id) then
      refusal := format('an actor may have %s streams open', yoke_private.limit_value(tenant_id, 'streams'));
      v_wait := '5 seconds';
    else
      v_wait := case when v_rate is not null then yoke_private.limit_spend(tenant_id, actor_id, v_rate) end;
      if v_wait is not null then
        refusal := format('an actor may make %s %s a minute', yoke_private.limit_value(tenant_id, v_rate), v_rate);
      elsif v_is_stream then
        insert into yoke_private.limit_streams as s (tenant_id, actor_id) values (tenant_id, actor_id)
        returning s.id into stream_id;
      end if;
    end if;
    retry_after_seconds := ceil(extract(epoch from v_wait));
    return next;
  end loop;
end $$;

comment on function yoke.limit_admit is
  'Like key_authenticate, and counts each token''s request against its actor''s limits. '
  'requests is [{hash, rate, isStream, hasBody}], where hash is in hexadecimal and rate names a limit. '
  'One with a refusal was not counted. Give each stream_id to limit_track_streams.';
call yoke_private.allow('app', 'yoke.limit_admit');
call yoke_private.pin_plans('yoke.limit_admit');
--! EndIncluded limits/limit_admit.sql
--! Included limits/limit_track_streams.sql
create or replace function yoke.limit_track_streams(open_ids uuid[], closed_ids uuid[]) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  -- A row that is locked is being deleted.
  delete from yoke_private.limit_streams s where s.id = any (array(
    select l.id from yoke_private.limit_streams l where l.id = any (closed_ids) for update skip locked
  ));
  update yoke_private.limit_streams s set renewed_at = yoke_private.clock() where s.id = any (array(
    select l.id from yoke_private.limit_streams l where l.id = any (open_ids) for update skip locked
  ));
end $$;

comment on function yoke.limit_track_streams is
  'Says which of a server''s streams are still open, and which have closed. '
  'One that is not named for 30 seconds lapses.';
call yoke_private.allow('app', 'yoke.limit_track_streams');
call yoke_private.pin_plans('yoke.limit_track_streams');
--! EndIncluded limits/limit_track_streams.sql
--! Included outages/tables.sql
-- What all workers know of one model under one key. A model that is well and has no limits has no row.
-- Tenants share a gate, so it holds nothing that a provider said: that could quote a conversation.
create table yoke_private.gates (
  id text primary key,
  model text not null,
  used_at timestamptz not null default yoke_private.clock(),

  -- The model's entry in modelLimits.
  requests_per_minute integer,
  tokens_per_minute integer,
  concurrency integer,

  -- Its failures since it last answered.
  cause text,
  failing_since timestamptz,
  failed_forum_ids uuid[] not null default '{}',
  evidence integer not null default 0,
  down_since timestamptz,

  -- How fast calls may start.
  closed_until timestamptz not null default '-infinity', -- as the provider asked
  next_call_at timestamptz not null default '-infinity',
  first_pace float8, -- calls a second at paced_since, from which the pace grows
  paced_since timestamptz,
  doubling_seconds float8,
  is_rate_limited boolean not null default false, -- the pace follows a 429, and not the end of an outage

  -- Its queue.
  last_tenant_id text not null default '',
  swept_at timestamptz not null default '-infinity'
) with (fillfactor = 20);

-- The calls that a gate has let through. One counts only while its turn has this fence, so none outlives its worker.
create table yoke_private.gate_calls (
  gate_id text not null,
  id uuid not null,
  turn_id uuid not null,
  fence integer not null,
  starts_at timestamptz not null,
  tokens integer not null, -- by estimate
  primary key (gate_id, id)
);

-- What a gate has let through in each second of the last minute.
create table yoke_private.gate_seconds (
  gate_id text not null,
  second timestamptz not null,
  requests integer not null,
  tokens bigint not null,
  primary key (gate_id, second)
) with (fillfactor = 50);

-- A turn in a gate's queue. With fall-backs, it is in several.
create table yoke_private.gate_waits (
  turn_id uuid not null,
  gate_id text not null,
  tenant_id text not null,
  join_id uuid not null,
  fence integer not null,
  tokens integer not null,
  outages integer not null default 0, -- as in live_turns
  worker_id uuid, -- whose keys, with this version of the agent, led to this gate
  definition_version integer,
  created_at timestamptz not null default yoke_private.clock(),
  summoned_at timestamptz, -- from then on it goes ahead of the queue
  primary key (turn_id, gate_id, tenant_id)
);
create index gate_waits_queue on yoke_private.gate_waits (gate_id, tenant_id, turn_id) where summoned_at is null;
create index gate_waits_summoned on yoke_private.gate_waits (gate_id, summoned_at);
--! EndIncluded outages/tables.sql
--! Included outages/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.gates',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.gate_calls',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.gate_seconds',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.gate_waits',
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.gate_waits w where w.join_id = any (scope.join_ids);
  $$,
  p_on_tenant_delete => 'by_tenant_id',
  p_export => 'none'
);
--! EndIncluded outages/table_rules.sql
--! Included outages/changes.sql
-- `gates` lists those that turned the step away. "isTried" says that a model was called, and "isOutage" that the wait
-- is the provider's doing, and so counts against retryForMs.
create type yoke_private.delay_change as (
  "turnId" uuid, "delayMs" float8, error text, "isTried" boolean, "isOutage" boolean, "retryForMs" float8,
  gates text[], tokens integer, "definitionVersion" integer
);
--! EndIncluded outages/changes.sql
--! Included outages/gate_is_troubled.sql
-- While this holds, workers take every call of the model through its gate, whether or not it has limits.
create or replace function yoke_private.gate_is_troubled(p_gate yoke_private.gates) returns boolean
language plpgsql stable as $$
begin
  return p_gate.failing_since is not null or p_gate.first_pace is not null or p_gate.closed_until > yoke_private.now();
end $$;
--! EndIncluded outages/gate_is_troubled.sql
--! Included outages/gate_pace.sql
-- The calls a second that a gate allows after a 429 or an outage, or null for any number. It grows slowly at first,
-- which keeps it near a provider's limit, and then ever faster, so that no queue is left for long.
create or replace function yoke_private.gate_pace(p_gate yoke_private.gates, p_now timestamptz) returns float8
language plpgsql immutable as $$
declare
  v_doublings float8 := (greatest(0, extract(epoch from p_now - p_gate.paced_since)) / p_gate.doubling_seconds) ^ 2;
begin
  return case when v_doublings < 12 then p_gate.first_pace * 2 ^ v_doublings end;
end $$;

-- The same, within requestsPerMinute. Providers hold a minute's limit to each second, so it is spread evenly.
create or replace function yoke_private.gate_allowed_pace(p_gate yoke_private.gates, p_now timestamptz) returns float8
language sql immutable
return least(
  yoke_private.gate_pace(p_gate, p_now),
  case when p_gate.requests_per_minute is not null then greatest(1, p_gate.requests_per_minute / 60::float8) end
);
--! EndIncluded outages/gate_pace.sql
--! Included outages/gate_running.sql
create or replace function yoke_private.gate_running(p_gate_id text) returns integer
language plpgsql stable as $$
begin
  return (
    select count(*) from yoke_private.gate_calls c, yoke_private.live_turn_by_id(c.turn_id) t
    where c.gate_id = p_gate_id and t.fence = c.fence
  );
end $$;
--! EndIncluded outages/gate_running.sql
--! Included outages/gate_room.sql
-- How many calls, with how many tokens, a gate can let through within the next second. Null stands for any number.
-- `hindrance` is what allows the fewest calls.
create or replace function yoke_private.gate_room(
  p_gate yoke_private.gates, p_now timestamptz, out calls integer, out tokens bigint, out hindrance text
)
language plpgsql stable as $$
declare
  v_pace float8 := yoke_private.gate_allowed_pace(p_gate, p_now);
  v_requests bigint;
  v_tokens bigint;
begin
  if p_gate.down_since is not null then
    hindrance := 'down';
    calls := (greatest(p_gate.next_call_at, p_gate.closed_until) <= p_now)::integer;
  elsif p_gate.closed_until > p_now then
    hindrance := 'rateLimit';
    calls := 0;
  elsif v_pace is not null then
    hindrance := case
      when v_pace is distinct from yoke_private.gate_pace(p_gate, p_now) then 'requestsPerMinute'
      when p_gate.is_rate_limited then 'rateLimit'
      else 'recovery'
    end;
    calls := least(1e6, greatest(
      0, 1 + floor(v_pace * (1 - extract(epoch from greatest(p_gate.next_call_at, p_now) - p_now)))
    ));
  end if;

  select coalesce(sum(s.requests), 0), coalesce(sum(s.tokens), 0) into v_requests, v_tokens
  from yoke_private.gate_seconds s where s.gate_id = p_gate.id and s.second > p_now - interval '61 seconds';
  -- A call that is larger than the whole limit gets a minute to itself.
  tokens := case when v_tokens > 0 then p_gate.tokens_per_minute - v_tokens end;

  select greatest(0, bound.calls), bound.hindrance into calls, hindrance from (
    values
      (1, calls, hindrance),
      (2, p_gate.requests_per_minute - v_requests, 'requestsPerMinute'),
      (3, case when p_gate.concurrency > 0 then p_gate.concurrency - yoke_private.gate_running(p_gate.id) end,
        'concurrency'),
      (4, case when p_gate.tokens_per_minute > 0 then 1e6 end, 'tokensPerMinute')
  ) bound (place, calls, hindrance)
  where bound.calls is not null order by greatest(0, bound.calls), bound.place limit 1;
end $$;
--! EndIncluded outages/gate_room.sql
--! Included outages/gate_save.sql
create or replace function yoke_private.gate_save(p_gate yoke_private.gates) returns void
language plpgsql as $$
begin
  update yoke_private.gates g set
    used_at = p_gate.used_at, requests_per_minute = p_gate.requests_per_minute,
    tokens_per_minute = p_gate.tokens_per_minute, concurrency = p_gate.concurrency,
    cause = p_gate.cause, failing_since = p_gate.failing_since, failed_forum_ids = p_gate.failed_forum_ids,
    evidence = p_gate.evidence, down_since = p_gate.down_since,
    closed_until = p_gate.closed_until, next_call_at = p_gate.next_call_at, first_pace = p_gate.first_pace,
    paced_since = p_gate.paced_since, doubling_seconds = p_gate.doubling_seconds,
    is_rate_limited = p_gate.is_rate_limited, last_tenant_id = p_gate.last_tenant_id, swept_at = p_gate.swept_at
  where g.id = p_gate.id and g is distinct from p_gate;
end $$;
--! EndIncluded outages/gate_save.sql
--! Included outages/gate_lock.sql
-- Locks a gate, and gives it as the time that has passed leaves it. With p_model, a missing one is created.
-- Whoever holds a gate passes over the monologues and waits that are locked, so a gate is in no deadlock.
create or replace function yoke_private.gate_lock(p_gate_id text, p_model text default null)
returns yoke_private.gates
language plpgsql as $$
declare
  v_gate yoke_private.gates;
begin
  -- All workers queue for this row, and what a crash loses of it is soon learnt again.
  perform set_config('synchronous_commit', 'off', true);
  loop
    select * into v_gate from yoke_private.gates g where g.id = p_gate_id for no key update;
    exit when found or p_model is null;
    insert into yoke_private.gates (id, model) values (p_gate_id, left(p_model, 255)) on conflict do nothing;
  end loop;

  if yoke_private.gate_pace(v_gate, yoke_private.clock()) is null then
    v_gate.first_pace := null;
  end if;
  -- Failures come back sooner than answers do, so a busy model has a second to show that it still works.
  if v_gate.down_since is null and v_gate.evidence >= 9
    and v_gate.failing_since < yoke_private.clock() - interval '1 second' then
    v_gate.down_since := yoke_private.clock();
    v_gate.next_call_at := v_gate.down_since + interval '1 second';
    v_gate.first_pace := null;
  end if;
  return v_gate;
end $$;
--! EndIncluded outages/gate_lock.sql
--! Included outages/gate_after_answer.sql
-- A gate once its model has answered a call that began at p_began.
create or replace function yoke_private.gate_after_answer(p_gate yoke_private.gates, p_began timestamptz)
returns yoke_private.gates
language plpgsql as $$
begin
  -- A provider can finish its old streams while it refuses every new one.
  if p_began < p_gate.down_since then
    return p_gate;
  elsif p_gate.down_since is not null then
    -- At this pace a queue of any length is gone in about ten seconds.
    p_gate.first_pace := greatest(4, (select count(*) / 20 from yoke_private.gate_waits w where w.gate_id = p_gate.id));
    p_gate.doubling_seconds := 7;
    p_gate.paced_since := yoke_private.clock();
    p_gate.next_call_at := p_gate.paced_since;
    p_gate.is_rate_limited := false;
  end if;
  p_gate.failing_since := null;
  p_gate.failed_forum_ids := '{}';
  p_gate.evidence := 0;
  p_gate.down_since := null;
  return p_gate;
end $$;
--! EndIncluded outages/gate_after_answer.sql
--! Included outages/gate_after_failure.sql
-- A gate once a call has failed in a way that may be an outage. It may also be that one request's fault, so each forum
-- counts once, and for less if its step has failed before. gate_lock says when there is enough evidence.
create or replace function yoke_private.gate_after_failure(
  p_gate yoke_private.gates, p_cause text, p_forum_id uuid, p_is_repeat boolean
) returns yoke_private.gates
language plpgsql as $$
begin
  p_gate.cause := p_cause;
  p_gate.failing_since := coalesce(p_gate.failing_since, yoke_private.clock());
  if p_gate.evidence < 9 and p_forum_id <> all (p_gate.failed_forum_ids) then
    p_gate.failed_forum_ids := p_gate.failed_forum_ids || p_forum_id;
    p_gate.evidence := p_gate.evidence + case when p_is_repeat then 1 else 3 end;
  end if;
  return p_gate;
end $$;
--! EndIncluded outages/gate_after_failure.sql
--! Included outages/gate_after_rate_limit.sql
-- A gate once the provider has answered 429 to a call that began at p_began: it pauses, and then goes more slowly.
create or replace function yoke_private.gate_after_rate_limit(p_gate yoke_private.gates, p_began timestamptz)
returns yoke_private.gates
language plpgsql as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_pace float8 := yoke_private.gate_allowed_pace(p_gate, v_now);
begin
  if p_gate.down_since is not null then
    return p_gate;
  elsif p_gate.first_pace is not null and p_began < p_gate.paced_since then
    -- The calls of one burst slow it down once, though each may lengthen the pause.
    p_gate.paced_since := greatest(p_gate.paced_since, p_gate.closed_until);
    return p_gate;
  end if;
  if v_pace is null then
    -- The provider's limit is unknown, and is found by starting low and rising fast.
    p_gate.first_pace := 4;
    p_gate.doubling_seconds := 2.5;
  else
    p_gate.first_pace := greatest(0.5, 0.7 * least(v_pace, (
      select max(s.requests) from yoke_private.gate_seconds s
      where s.gate_id = p_gate.id and s.second > v_now - interval '3 seconds'
    )));
    p_gate.doubling_seconds := 7;
  end if;
  if p_gate.closed_until <= v_now then
    p_gate.closed_until := v_now + interval '1 second';
  end if;
  p_gate.paced_since := p_gate.closed_until;
  p_gate.is_rate_limited := true;
  return p_gate;
end $$;
--! EndIncluded outages/gate_after_rate_limit.sql
--! Included outages/gate_count.sql
create or replace function yoke_private.gate_count(
  p_gate_id text, p_at timestamptz, p_requests integer, p_tokens integer
) returns void
language plpgsql as $$
begin
  insert into yoke_private.gate_seconds as s (gate_id, second, requests, tokens)
  values (p_gate_id, date_trunc('second', p_at), p_requests, p_tokens)
  on conflict (gate_id, second) do update
  set requests = s.requests + excluded.requests, tokens = s.tokens + excluded.tokens;
  delete from yoke_private.gate_seconds s
  where s.gate_id = p_gate_id and s.second < yoke_private.now() - interval '61 seconds';
end $$;
--! EndIncluded outages/gate_count.sql
--! Included outages/gate_next_wait.sql
-- The wait that is next in a gate's queue, leaving out p_passed: the oldest turn of the next tenant in rotation.
create or replace function yoke_private.gate_next_wait(p_gate yoke_private.gates, p_passed uuid[])
returns yoke_private.gate_waits
language plpgsql stable as $$
declare
  v_wait yoke_private.gate_waits;
  v_after text;
begin
  if p_gate.down_since is not null then
    -- A request that always fails would be a poor probe, so the one that has failed least goes.
    select * into v_wait from yoke_private.gate_waits w
    where w.gate_id = p_gate.id and w.summoned_at is null and w.turn_id <> all (p_passed)
    order by w.outages, w.turn_id limit 1;
    return v_wait;
  end if;
  foreach v_after in array array[p_gate.last_tenant_id, ''] loop
    select * into v_wait from yoke_private.gate_waits w
    where w.gate_id = p_gate.id and w.summoned_at is null and w.tenant_id > v_after and w.turn_id <> all (p_passed)
    order by w.tenant_id, w.turn_id limit 1;
    exit when found;
  end loop;
  return v_wait;
end $$;
--! EndIncluded outages/gate_next_wait.sql
--! Included outages/gate_summon.sql
-- Makes as many waiting turns due as a locked gate has room for. Nothing is reserved for them: the limits hold
-- because gate_enter checks them at the moment of the call.
create or replace function yoke_private.gate_summon(p_gate yoke_private.gates) returns yoke_private.gates
language plpgsql as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_calls integer;
  v_tokens bigint;
  v_wait yoke_private.gate_waits;
  v_turn yoke_private.live_turns;
  v_passed uuid[] := '{}';
begin
  if not exists (select from yoke_private.gate_waits w where w.gate_id = p_gate.id and w.summoned_at is null) then
    return p_gate;
  end if;

  -- 1. Leave room for the turns that are on their way, unless they are slow to come.
  select r.calls - coming.calls, case when r.tokens is not null or coming.calls > 0
    then coalesce(r.tokens, p_gate.tokens_per_minute) - coming.tokens end
  into v_calls, v_tokens
  from yoke_private.gate_room(p_gate, v_now) r, (
    select count(*) as calls, coalesce(sum(w.tokens), 0) as tokens from yoke_private.gate_waits w
    where w.gate_id = p_gate.id and w.summoned_at > v_now - interval '2 seconds'
  ) coming;

  -- 2. Take turns from the queue. A large one is not overtaken by small ones, or it would never fit.
  for i in 1 .. 500 loop
    exit when v_calls <= 0;
    v_wait := yoke_private.gate_next_wait(p_gate, v_passed);
    exit when v_wait.turn_id is null or v_wait.tokens > v_tokens;
    select t.* into v_turn from yoke_private.live_turn_by_id(v_wait.turn_id) t
    where exists (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked);
    update yoke_private.live_turns t set run_at = least(t.run_at, v_now)
    where t.id = v_turn.id and t.fence = v_wait.fence and t.status = 'queued';
    if not found then
      -- It is locked, or no longer waits, in which case gate_sweep clears it away.
      v_passed := v_passed || v_wait.turn_id;
      continue;
    end if;
    update yoke_private.gate_waits w set summoned_at = v_now where w.turn_id = v_turn.id and w.gate_id = p_gate.id;
    perform yoke_private.wake('processor');
    p_gate.last_tenant_id := v_wait.tenant_id;
    v_calls := v_calls - 1;
    v_tokens := coalesce(v_tokens, p_gate.tokens_per_minute) - v_wait.tokens;
  end loop;
  return p_gate;
end $$;
--! EndIncluded outages/gate_summon.sql
--! Included outages/gate_sweep.sql
-- Clears away what no longer holds of a locked gate's calls and queue.
create or replace function yoke_private.gate_sweep(p_gate yoke_private.gates) returns void
language plpgsql as $$
begin
  delete from yoke_private.gate_calls c
  where c.gate_id = p_gate.id
    and c.fence is distinct from (select t.fence from yoke_private.live_turn_by_id(c.turn_id) t);

  -- 1. Turns that have moved on. A summoned one keeps its place through the claim that brings it.
  delete from yoke_private.gate_waits gone where gone.gate_id = p_gate.id and gone.turn_id = any (array(
    select w.turn_id from yoke_private.gate_waits w
    where w.gate_id = p_gate.id and not exists (
      select from yoke_private.live_turn_by_id(w.turn_id) t
      where t.fence = w.fence or (t.fence = w.fence + 1 and t.status = 'running' and w.summoned_at is not null)
    )
    for update of w skip locked
  ));

  -- 2. Turns that may now have another key or model, since their worker has gone or their agent has changed, and
  -- those whose cause is out of date. They try again, spread over at most ten seconds.
  with outdated as (
    select t.id, t.fence from (
      -- `offset 0` puts the filter before the locks.
      select t.* from yoke_private.gate_waits w, yoke_private.live_turn_by_id(w.turn_id) t,
        yoke_private.join_by_id(w.join_id) j, yoke_private.definition_version(j.actor_id) d
      where w.gate_id = p_gate.id and w.summoned_at is null and t.fence = w.fence and (
        w.worker_id <> all (array(select k.id from yoke_private.workers k))
        or w.definition_version <> d.version
        or (t.delayed_at is null and w.created_at < p_gate.down_since)
      )
      offset 0
    ) t, lateral (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked) c
  ), spread as (
    select o.*, (row_number() over (order by o.id) - 1) * least(0.05, 10.0 / count(*) over ()) as seconds
    from outdated o
  ), freed as (
    update yoke_private.live_turns t
    set run_at = least(t.run_at, yoke_private.clock() + s.seconds * interval '1 second')
    from spread s where t.id = s.id and t.fence = s.fence
    returning t.id
  )
  delete from yoke_private.gate_waits w
  where w.gate_id = p_gate.id and w.turn_id = any (array(select f.id from freed f));
end $$;
--! EndIncluded outages/gate_sweep.sql
--! Included outages/gate_enter.sql
-- Asks to call a model. With no `hindrance` the call may start after `wait_ms`, and gate_leave must follow it.
-- With one, `wait_ms` is how long the gate is sure to stay shut. `is_needed` is false if later calls need not ask.
-- A caller that p_stays will ask again shortly, without going back to the queue.
create or replace function yoke_private.gate_enter(
  p_gate_id text, p_model text, p_limits jsonb, p_call_id uuid, p_turn_id uuid, p_fence integer, p_tokens integer,
  p_stays boolean, out hindrance text, out cause text, out wait_ms float8, out is_needed boolean
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_gate yoke_private.gates := yoke_private.gate_lock(p_gate_id, case when p_limits <> '{}' then p_model end);
  v_now timestamptz := yoke_private.clock();
  v_starts_at timestamptz := v_now;
  v_pace float8;
  v_room record;
  v_is_behind boolean;
begin
  is_needed := v_gate.id is not null and yoke_private.gate_is_troubled(v_gate);
  wait_ms := 0;
  -- A call that is already in was asked for twice, because the answer was lost.
  if v_gate.id is null
    or exists (select from yoke_private.gate_calls c where c.gate_id = p_gate_id and c.id = p_call_id) then
    return;
  end if;
  v_gate.used_at := v_now;
  v_gate.requests_per_minute := p_limits -> 'requestsPerMinute';
  v_gate.tokens_per_minute := p_limits -> 'tokensPerMinute';
  v_gate.concurrency := p_limits -> 'concurrency';

  -- 1. Decide. A newcomer does not overtake the queue.
  v_room := yoke_private.gate_room(v_gate, v_now);
  v_is_behind := not p_stays and not exists (
    select from yoke_private.gate_waits w
    where w.turn_id = p_turn_id and w.gate_id = p_gate_id and w.summoned_at is not null
  ) and (
    exists (
      select from yoke_private.gate_waits w
      where w.gate_id = p_gate_id and w.summoned_at is null and w.turn_id <> p_turn_id
    ) or (
      select count(*) >= v_room.calls
        or sum(w.tokens) + p_tokens > coalesce(v_room.tokens, v_gate.tokens_per_minute)
      from yoke_private.gate_waits w where w.gate_id = p_gate_id and w.summoned_at > v_now - interval '2 seconds'
    )
  );
  hindrance := case
    when v_room.calls = 0 then v_room.hindrance
    when p_tokens > v_room.tokens then 'tokensPerMinute'
    when v_is_behind then v_room.hindrance
  end;

  -- 2. Turn it away. One that stays counts as summoned, so that the queue leaves room for it.
  if hindrance is not null then
    cause := v_gate.cause;
    wait_ms := 1000 * extract(epoch from greatest(v_gate.closed_until, v_now) - v_now);
    insert into yoke_private.gate_waits (turn_id, gate_id, tenant_id, join_id, fence, tokens, summoned_at)
    select t.id, p_gate_id, t.tenant_id, t.join_id, p_fence, p_tokens, v_now
    from yoke_private.live_turn_by_id(p_turn_id) t where p_stays
    on conflict (turn_id, gate_id, tenant_id) do update
    set fence = excluded.fence, tokens = excluded.tokens, summoned_at = excluded.summoned_at;
    perform yoke_private.gate_save(v_gate);
    return;
  end if;

  -- 3. Or let it in, and say when the next may follow.
  v_pace := yoke_private.gate_allowed_pace(v_gate, v_now);
  if v_gate.down_since is not null then
    -- Probes come every 1 to 5 seconds, and less often while earlier ones hang, since each of those holds a slot.
    v_gate.next_call_at := v_now + interval '1 second' * (
      least(5, greatest(1, extract(epoch from v_now - v_gate.down_since)))
      + least(8, yoke_private.gate_running(p_gate_id))
    );
  elsif v_pace is not null then
    v_starts_at := greatest(v_gate.next_call_at, v_now);
    v_gate.next_call_at := v_starts_at + interval '1 second' / v_pace;
    wait_ms := 1000 * extract(epoch from v_starts_at - v_now);
  end if;
  insert into yoke_private.gate_calls (gate_id, id, turn_id, fence, starts_at, tokens)
  values (p_gate_id, p_call_id, p_turn_id, p_fence, v_starts_at, p_tokens);
  perform yoke_private.gate_count(p_gate_id, v_starts_at, 1, p_tokens);
  -- A fall-back's summons still holds, since this call may fail.
  delete from yoke_private.gate_waits gone where gone.turn_id = p_turn_id and gone.gate_id = any (array(
    select w.gate_id from yoke_private.gate_waits w
    where w.turn_id = p_turn_id and (w.gate_id = p_gate_id or w.summoned_at is null) for update skip locked
  ));
  perform yoke_private.gate_save(v_gate);
end $$;

call yoke_private.pin_plans('yoke_private.gate_enter');
--! EndIncluded outages/gate_enter.sql
--! Included outages/gate_leave.sql
-- Reports the end of a call that began p_ms ago, whether or not it went through gate_enter. p_outcome is `answered`,
-- `failed`, `rateLimited`, or null if the call says nothing of the model's health. p_tokens is what it used, if known.
create or replace function yoke_private.gate_leave(
  p_gate_id text, p_model text, p_call_id uuid, p_ms float8, p_outcome text, p_tokens integer default null,
  p_cause text default null, p_retry_after_ms float8 default null, p_forum_id uuid default null,
  p_is_repeat boolean default false
) returns void
language plpgsql set lock_timeout = '1s' as $$
declare
  v_began timestamptz := yoke_private.clock() - p_ms * interval '1 millisecond';
  v_before yoke_private.gates := yoke_private.gate_lock(p_gate_id, case when p_outcome <> 'answered' then p_model end);
  v_gate yoke_private.gates := v_before;
  v_now timestamptz := yoke_private.clock();
  v_call yoke_private.gate_calls;
begin
  if v_gate.id is null then
    return;
  end if;
  v_gate.used_at := v_now;

  -- 1. Free its place, and put its true tokens in place of the estimate.
  delete from yoke_private.gate_calls c where c.gate_id = p_gate_id and c.id = p_call_id returning * into v_call;
  if p_tokens <> v_call.tokens and v_gate.tokens_per_minute is not null then
    perform yoke_private.gate_count(
      p_gate_id, case when p_tokens > v_call.tokens then v_now else v_call.starts_at end, 0, p_tokens - v_call.tokens
    );
  end if;

  -- 2. Learn from it. A call from before the model came back is old news.
  if p_outcome = 'answered' then
    v_gate := yoke_private.gate_after_answer(v_gate, v_began);
  elsif p_outcome is not null and (v_gate.is_rate_limited or (v_began < v_gate.paced_since) is not true) then
    -- Any other failure may be this request's own, and so may the wait that it asks for.
    if p_outcome = 'rateLimited' or v_gate.down_since is not null then
      v_gate.closed_until := greatest(v_gate.closed_until, v_now + p_retry_after_ms * interval '1 millisecond');
    end if;
    if p_outcome = 'rateLimited' then
      v_gate := yoke_private.gate_after_rate_limit(v_gate, v_began);
    end if;
    v_gate := yoke_private.gate_after_failure(v_gate, p_cause, p_forum_id, p_is_repeat);
  end if;

  -- 3. Tell the other workers what they must heed, and fill the place.
  if v_gate.closed_until > v_before.closed_until or v_gate.evidence > v_before.evidence then
    perform yoke_private.wake('gates');
  end if;
  perform yoke_private.gate_save(yoke_private.gate_summon(v_gate));
end $$;

call yoke_private.pin_plans('yoke_private.gate_leave');
--! EndIncluded outages/gate_leave.sql
--! Included outages/gates_review.sql
-- Moves every gate's queue on, drops the gates that have nothing left to say, and lists those that are troubled.
create or replace function yoke_private.gates_review() returns table (gate_id text, model text, state text, cause text)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_id text;
  v_gate yoke_private.gates;
begin
  -- One that is locked is in use, and its user moves it on.
  for v_id in select g.id from yoke_private.gates g for no key update skip locked loop
    v_gate := yoke_private.gate_lock(v_id);
    if v_gate.swept_at not between yoke_private.clock() - interval '2 seconds' and yoke_private.clock() then
      perform yoke_private.gate_sweep(v_gate);
      v_gate.swept_at := yoke_private.clock();
    end if;
    perform yoke_private.gate_save(yoke_private.gate_summon(v_gate));

    -- This stronger lock keeps apply_delay from adding a wait meanwhile.
    continue when greatest(v_gate.used_at, v_gate.closed_until) > yoke_private.clock() - interval '61 seconds';
    perform from yoke_private.gates g where g.id = v_id for update skip locked;
    continue when not found;
    delete from yoke_private.gates g
    where g.id = v_id and not exists (select from yoke_private.gate_waits w where w.gate_id = v_id)
      and not exists (select from yoke_private.gate_calls c where c.gate_id = v_id);
    if found then
      delete from yoke_private.gate_seconds s where s.gate_id = v_id;
    end if;
  end loop;

  return query
    select g.id, g.model, case
      when g.down_since is not null then 'down' when g.closed_until > yoke_private.clock() then 'closed' else 'open'
    end, g.cause
    from yoke_private.gates g where yoke_private.gate_is_troubled(g);
end $$;

call yoke_private.pin_plans('yoke_private.gates_review');
--! EndIncluded outages/gates_review.sql
--! Included outages/is_due_gates.sql
-- The review is also how each worker learns which models are in trouble.
create or replace function yoke_private.is_due_gates(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from yoke_private.gates g
    where yoke_private.gate_is_troubled(g)
      or exists (select from yoke_private.gate_waits w where w.gate_id = g.id)
      or (g.used_at < yoke_private.now() - interval '61 seconds' and yoke_private.gate_running(g.id) = 0)
  );
end $$;
--! EndIncluded outages/is_due_gates.sql
--! Included outages/apply_delay.sql
-- Sends turns back to the queue to wait for a model. Each is due again when a gate summons it, after its delay, or
-- when its time to wait is up, whichever is first.
create or replace function yoke_private.apply_delay(p_changes jsonb) returns void
language plpgsql as $$
declare
  v record;
  v_gates text[];
  v_delay interval;
begin
  for v in
    select c.*, t.tenant_id, t.join_id, t.fence, t.worker_id, j.forum_id, j.actor_id,
      t.outages + c."isTried"::integer as outages, t.was_delayed, t.only_chores,
      coalesce(t.delayed_at, case when c."isOutage" then yoke_private.clock() end) as delayed_at,
      -- What the provider said to this turn tells more than a gate does.
      case when c."isOutage" and not c."isTried" and t.outages > 0 then t.error end as own_error
    from jsonb_populate_recordset(null::yoke_private.delay_change, p_changes) c,
      yoke_private.live_turn_by_id(c."turnId") t, yoke_private.join_by_id(t.join_id) j
  loop
    -- 1. Join the queues.
    v_gates := array(select g.id from yoke_private.gates g where g.id = any (v.gates) for key share skip locked);
    delete from yoke_private.gate_waits w where w.turn_id = v."turnId";
    insert into yoke_private.gate_waits (
      turn_id, gate_id, tenant_id, join_id, fence, tokens, outages, worker_id, definition_version
    )
    select v."turnId", id, v.tenant_id, v.join_id, v.fence + 1, v.tokens, v.outages, v.worker_id, v."definitionVersion"
    from unnest(v_gates) id;
    if v_gates <> '{}' then
      perform yoke_private.wake('gates');
    end if;

    -- 2. Hand it back. A gate that has gone meanwhile is in nobody's way.
    v_delay := case when v_gates @> v.gates then v."delayMs" * interval '1 millisecond' else '0' end;
    if v."isOutage" then
      v_delay := least(v_delay, v.delayed_at + v."retryForMs" * interval '1 millisecond' - yoke_private.clock());
    end if;
    perform yoke_private.turn_release(v."turnId", 'queued', greatest(v_delay, '0'));
    update yoke_private.live_turns t set
      outages = v.outages, delayed_at = v.delayed_at, was_delayed = v.was_delayed or not v.only_chores,
      error = coalesce(v.own_error, left(v.error, 2000))
    where t.id = v."turnId";

    if not v.was_delayed and not v.only_chores then
      perform yoke_private.emit(
        v.tenant_id, v.forum_id, 'agent.turn.delayed', jsonb_build_object('turnId', v."turnId", 'actorId', v.actor_id)
      );
    end if;
  end loop;
end $$;
--! EndIncluded outages/apply_delay.sql
--! Included outages/model_outages.sql
create or replace view yoke.model_outages as
select g.model,
  case when g.down_since is not null then 'down' when g.is_rate_limited then 'rate_limited' else 'recovering' end
    as state,
  g.cause, g.down_since,
  greatest(g.closed_until, g.next_call_at, yoke_private.clock()) as next_call_at,
  (select count(*) from yoke_private.gate_waits w where w.gate_id = g.id)::integer as waiting_turns
from yoke_private.gates g
where g.down_since is not null or g.first_pace is not null;

comment on view yoke.model_outages is
  'The models that workers are holding calls back from, with a row for each key. It shows a model whose fall-back is '
  'answering too.';
comment on column yoke.model_outages.state is 'down, rate_limited (after HTTP 429) or recovering (after being down).';
call yoke_private.allow('app', 'yoke.model_outages');
--! EndIncluded outages/model_outages.sql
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
--! EndIncluded refusals/monologue_suspects.sql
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
    update yoke_private.reviews r set reason = '(erased)'
    where r.turn_id = any (scope.turn_ids) and r.reason is not null;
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
    perform yoke_private.check_object('text', yoke_private.text_body(v_edit));
    if yoke_private.portable_parts(yoke_private.text_body(v_edit), false) is null then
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
      select r.id from yoke_private.reviews r
      where r.tenant_id = tenant_id and r.due_at is not null and r.id < before_id
      order by r.id desc limit max_rows
    );
  else
    -- A held reply is the latest step of a live turn.
    v_ids := array(
      select r.id
      from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) listed (id),
        yoke_private.join_by_id(listed.id) j,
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
--! Included schedules/schedules_fire.sql
-- Fires a batch of due timers, at most one in each monologue. True if it fired any, since there may then be more.
create or replace function yoke_private.schedules_fire(p_max integer default 100, p_skip integer default 0)
returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due record;
  v_schedule yoke_private.schedules;
  v_new_messages yoke_private.new_message[];
begin
  for v_due in
    select distinct on (d.monologue_id) d.id, d.monologue_id from (
      select d.* from (select * from yoke_private.due_schedules d order by d.next_run_at offset p_skip) d,
        lateral (select from yoke.conversations c where c.id = d.monologue_id for no key update skip locked) c
      limit p_max
    ) d
    order by d.monologue_id, d.next_run_at, d.id
  loop
    -- Checked again, now that the monologue is locked.
    select * into v_schedule from yoke_private.schedules s
    where s.id = (
      select d.id from yoke_private.due_schedules d where d.id = v_due.id and d.monologue_id = v_due.monologue_id
    )
    for update skip locked;
    continue when not found;
    perform yoke_private.schedule_advance(v_schedule);
    v_new_messages := v_new_messages || yoke_private.new_message(
      v_schedule.tenant_id, v_due.monologue_id,
      yoke_private.text_body(v_schedule.prompt) || '{"meta": {"followUp": true}}',
      p_in_monologue => true, p_gate => 'answer', p_trace => jsonb_strip_nulls(jsonb_build_object(
        'note', 'timer', 'scheduleId', v_schedule.id,
        -- A follow-up has the id of the call that set it, and inherits that call's requester.
        'requesterId', (
          select c.requester_actor_id from yoke_private.tool_calls c, yoke_private.join_by_id(c.join_id) j
          where c.id = v_schedule.id and yoke_private.is_active(c.tenant_id, j.forum_id, c.requester_actor_id)
        )
      ))
    );
  end loop;
  perform yoke_private.append(v_new_messages);
  return v_new_messages is not null;
end $$;

call yoke_private.pin_plans('yoke_private.schedules_fire');
--! EndIncluded schedules/schedules_fire.sql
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
      and exists (select from yoke_private.child_by_id(v_candidate.conversation_id));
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
      v_read_at := yoke_private.stopwatch();
      v_is_match := yoke_private.search_matches(v_message.body, v_terms);
      v_reading := v_reading + (yoke_private.stopwatch() - v_read_at);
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

-- yoke-step: wait

-- yoke-step: change Drop the former locking of erasures
drop function if exists yoke_private.erase_mirrors(text, uuid[]);
drop function if exists yoke_private.erasure_lock(text, uuid[]);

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
