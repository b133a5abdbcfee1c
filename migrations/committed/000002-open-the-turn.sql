--! Previous: sha1:1cabbcf43dc99bcaa2ec60d3ed625e389e19a487
--! Hash: sha1:ba63c6e11f95be7938b292859c6947aa0c228a69
--! Message: Open the turn

-- yoke-step: change Add columns and tables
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

-- Views call functions with their reader's rights.
call yoke_private.allow('app', 'yoke_private.clock_offset', 'yoke_private.clock', 'yoke_private.now');
--! EndIncluded support/clock.sql

-- Altering yoke.conversations has this step wait for the posts under way, which take that table first. So none of them
-- sees the shape of a turn change in the middle of its call.
alter table yoke.blobs alter created_at set default yoke_private.now();
alter table yoke_private.blob_trash
  alter trashed_at set default yoke_private.now(),
  alter due_at set default yoke_private.now();
alter table yoke.actors alter created_at set default yoke_private.now();
alter table yoke.actor_instances alter created_at set default yoke_private.now();
alter table yoke.conversations alter created_at set default yoke_private.now();
alter table yoke.participants alter joined_at set default yoke_private.clock();
alter table yoke.branches alter created_at set default yoke_private.now();
alter table yoke_private.api_keys alter created_at set default yoke_private.now();
alter table yoke.message_relations alter created_at set default yoke_private.now();
alter table yoke_private.outbox alter created_at set default yoke_private.now();
alter table yoke_private.schedules alter created_at set default yoke_private.clock();
alter table yoke_private.follow_ups alter created_at set default yoke_private.now();
alter table yoke_private.subscriptions alter created_at set default yoke_private.now();
alter table yoke_private.deliveries
  alter run_at set default yoke_private.now(),
  alter queued_at set default yoke_private.now();
alter table yoke_private.tool_calls alter created_at set default yoke_private.clock();
alter table yoke_private.live_turns
  alter run_at set default yoke_private.clock(),
  alter created_at set default yoke_private.clock();
alter table yoke_private.ended_turns alter finished_at set default yoke_private.clock();
alter table yoke_private.workers
  alter started_at set default yoke_private.now(),
  alter seen_at set default yoke_private.now();
alter table yoke_private.uptime alter since set default yoke_private.now();

alter table yoke_private.outbox add column gate text, add column turn_status text;
alter table yoke_private.live_turns
  add column requester_actor_id uuid,
  add column chores text[] not null default '{}',
  add column only_chores boolean not null default false;
alter table yoke_private.ended_turns
  add column requester_actor_id uuid, alter input_tokens set default 0, alter output_tokens set default 0;
alter table yoke_private.tool_calls add column requester_actor_id uuid;
alter table yoke_private.workers
  add column profile text not null default '', add column agents jsonb not null default '{}';

-- What each table has declared. See yoke_private.declare_table. Statements are kept as functions, and show as 'custom'.
create table yoke_private.table_rules (
  table_name text primary key, -- qualified
  position integer not null,
  on_erase text not null check (on_erase in ('keep', 'custom')),
  on_forum_delete text not null check (on_forum_delete in ('keep', 'cascade', 'custom')),
  on_tenant_delete text not null check (on_tenant_delete in ('keep', 'with_forums', 'by_tenant_id', 'custom')),
  export_condition text -- null when no row is exported
);

-- What is being removed, as the statements of a table's rule see it. A field that does not apply is null.
create type yoke_private.removal_scope as (
  tenant_id text, -- on erase, and on tenant delete
  message_ids uuid[], -- on erase: all that it reaches
  turn_ids uuid[], -- on erase: the turns of the messages that it has just made tombstones
  forum_ids uuid[], -- on forum delete
  join_ids uuid[], -- on forum delete
  conversation_ids uuid[], -- on forum delete: the forums and their monologues
  blob_ids uuid[] -- a rule adds the blobs that its rows let go of, and those that nothing else uses are deleted last
);

-- A message on its way into yoke_private.append.
create type yoke_private.new_message as (
  tenant_id text,
  conversation_id uuid,
  body jsonb,
  type text,
  author_participant_id uuid,
  branch_id uuid,
  relations jsonb,
  source_message_id uuid,
  turn_id uuid,
  in_monologue boolean,
  gate text,
  trace jsonb
);

--! Included usage/tables.sql
-- One row for each model call that reported tokens. It has no foreign keys, so that it outlives its conversation.
create table yoke_private.usage (
  turn_id uuid not null,
  fence integer not null, -- with ordinal, the worker's number for the call, so that one sent twice is stored once
  ordinal integer not null,
  id uuid not null default yoke_private.new_id(),
  conversation_id uuid not null,
  requester_actor_id uuid,
  created_at timestamptz not null default yoke_private.clock(),
  input_tokens bigint not null,
  output_tokens bigint not null,
  cache_read_tokens integer not null,
  cache_write_tokens integer not null,
  reasoning_tokens integer not null,
  tenant_id text not null,
  agent text not null,
  model text,
  purpose text not null,
  cost numeric,
  primary key (turn_id, fence, ordinal, tenant_id)
);
create index usage_tenant on yoke_private.usage (tenant_id, created_at);

-- The same, added up, so that neither a daily cap nor a report reads the calls.
create table yoke_private.usage_days (
  tenant_id text not null,
  day date not null, -- in UTC
  agent text not null,
  model text not null, -- empty where it is unknown
  calls bigint not null,
  unpriced_calls bigint not null,
  input_tokens bigint not null,
  cache_read_tokens bigint not null,
  cache_write_tokens bigint not null,
  output_tokens bigint not null,
  reasoning_tokens bigint not null,
  cost numeric not null,
  primary key (tenant_id, day, agent, model)
) with (fillfactor = 50);
--! EndIncluded usage/tables.sql
--! Included deploys/tables.sql
-- A queued turn that workers have handed back, because their files lack its agent or one of its tools.
-- The row counts only while the turn has this fence, so any other claim voids it.
create table yoke_private.declined_turns (
  turn_id uuid not null,
  tenant_id text not null,
  join_id uuid not null,
  fence integer not null,
  profiles text[] not null, -- of the workers that cannot run it
  agent_version integer not null,
  tools text[] not null, -- those that were unknown, and that tool_define could supply
  defers boolean not null, -- they could all run it from its stored config, but another worker's file has the agent
  cause text not null,
  notice text,
  unknown_since timestamptz, -- set while every worker is among those
  primary key (turn_id, tenant_id)
);
--! EndIncluded deploys/tables.sql

-- Until the old columns go, these triggers carry over whatever the old functions write to them.
create function yoke_private.upgrade_outbox() returns trigger
language plpgsql as $$
begin
  new.gate := coalesce(new.gate, case new.stage when 'ingestion' then new.note end);
  new.turn_status := case new.stage when 'egress' then new.note end;
  return new;
end $$;
create trigger upgrade before insert or update of note on yoke_private.outbox
for each row when (new.note is not null) execute function yoke_private.upgrade_outbox();

create function yoke_private.upgrade_chores() returns trigger
language plpgsql as $$
begin
  new.chores := case when new.compaction_requested or new.only_compacts then '{compaction}'::text[] else '{}' end;
  new.only_chores := new.only_compacts;
  return new;
end $$;
create trigger upgrade_chores before update of compaction_requested on yoke_private.live_turns
for each row execute function yoke_private.upgrade_chores();

-- A turn's tokens become one row of usage. The lock on its join keeps the row from outlasting a deleted tenant.
create function yoke_private.upgrade_usage(
  p_turn_id uuid, p_join_id uuid, p_input bigint, p_output bigint, p_at timestamptz
) returns void
language plpgsql as $$
begin
  insert into yoke_private.usage as u (
    turn_id, fence, ordinal, conversation_id, created_at, tenant_id, agent, purpose,
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens
  )
  select p_turn_id, 0, 0, j.forum_id, p_at, j.tenant_id,
    (select i.name from yoke.actor_instances i where i.actor_id = j.actor_id), 'step', p_input, p_output, 0, 0, 0
  from yoke_private.joins j where j.id = p_join_id for key share
  on conflict (turn_id, fence, ordinal, tenant_id) do update set
    input_tokens = greatest(u.input_tokens, p_input), output_tokens = greatest(u.output_tokens, p_output);
end $$;
call yoke_private.pin_plans('yoke_private.upgrade_usage');

create function yoke_private.upgrade_tokens() returns trigger
language plpgsql as $$
declare
  v_turn yoke_private.live_turns := case tg_op when 'DELETE' then old else new end;
begin
  if v_turn.input_tokens + v_turn.output_tokens > 0 then
    perform yoke_private.upgrade_usage(v_turn.id, v_turn.join_id, v_turn.input_tokens, v_turn.output_tokens, now());
  end if;
  return null;
end $$;
create trigger upgrade_tokens after insert or delete or update of input_tokens on yoke_private.live_turns
for each row execute function yoke_private.upgrade_tokens();

-- yoke-step: backfill Split the outbox's notes
with batch as (
  select o.stage, o.id from unnest('{ingestion,egress}'::text[]) s (stage), lateral (
    select o.stage, o.id from yoke_private.outbox o
    where o.stage = s.stage and o.id > coalesce(nullif(current_setting('yoke.cursor', true), '')::bigint, 0)
    order by o.id limit 5000
  ) o
  order by o.id limit 5000
), split as (
  update yoke_private.outbox o set note = o.note from batch b
  where (o.stage, o.id) = (b.stage, b.id) and o.note is not null
)
select max(id) from batch;

-- yoke-step: backfill Copy the tokens of ended turns
with batch as (
  select * from yoke_private.ended_turns t
  where t.id > yoke_private.page_after(nullif(current_setting('yoke.cursor', true), '')::uuid) order by t.id limit 2000
)
select max(id::text collate "C"), count(
  case when input_tokens + output_tokens > 0 then
    yoke_private.upgrade_usage(id, join_id, input_tokens, output_tokens, finished_at)::text
  end
) from batch;

-- yoke-step: backfill Copy the tokens and compactions of live turns
with batch as (
  select * from yoke_private.live_turns t
  where t.id > yoke_private.page_after(nullif(current_setting('yoke.cursor', true), '')::uuid) order by t.id limit 500
), carried as (
  update yoke_private.live_turns t set compaction_requested = t.compaction_requested
  where t.id in (select id from batch where compaction_requested or only_compacts)
)
select max(id::text collate "C"), count(
  case when input_tokens + output_tokens > 0 then
    yoke_private.upgrade_usage(id, join_id, input_tokens, output_tokens, coalesce(started_at, created_at))::text
  end
) from batch;

-- yoke-step: change Replace functions and views
-- Only workers call these, and those of the last release have stopped.
drop function yoke_private.deliveries_due;
drop function yoke_private.due_tasks;
drop function yoke_private.monologue_swap;
drop function yoke_private.monologues_read;
drop function yoke_private.steps_record;
drop function yoke_private.tenants_waiting;
drop function yoke_private.turns_claim;
drop function yoke_private.turns_commit;
drop type yoke_private.turn_change;

--! Included support/new_id.sql
-- A version 7 uuid whose spare bits carry the fraction of the millisecond, so ids sort by creation time.
create or replace function yoke_private.new_id() returns uuid
language plpgsql volatile as $$
declare
  v_ticks bigint := date_part('epoch', yoke_private.clock()) * 1000 * 4096;
begin
  return encode(
    int8send(((v_ticks >> 12) << 16) | x'7000'::int | (v_ticks & 4095)) || substr(uuid_send(gen_random_uuid()), 9),
    'hex'
  );
end $$;
--! EndIncluded support/new_id.sql
--! Included support/rule_function.sql
-- The name of the function that holds a table's statements for an event.
create or replace function yoke_private.rule_function(p_table_name text, p_event text) returns text
language sql stable
return format('yoke_private.%I', p_event || '_' || split_part(p_table_name, '.', 2));
--! EndIncluded support/rule_function.sql
--! Included support/rule_compile.sql
-- Makes a function of a rule's statements, and returns 'custom'. A rule that is one word has none, and is returned.
-- A function keeps its generic plans, where `execute` would plan anew from each call's arrays.
create or replace function yoke_private.rule_compile(p_table_name text, p_event text, p_rule text) returns text
language plpgsql as $$
declare
  v_function text := yoke_private.rule_function(p_table_name, p_event);
begin
  if p_rule !~ '\s' then
    if to_regproc(v_function) is not null then
      execute format('drop function %s', v_function);
    end if;
    return nullif(p_rule, 'custom');
  end if;
  execute format(
    'create or replace function %s(inout scope yoke_private.removal_scope) language plpgsql as %L',
    v_function, format(E'begin\n%s;\nend', rtrim(p_rule, E'; \n'))
  );
  return 'custom';
end $$;
--! EndIncluded support/rule_compile.sql
--! Included support/declare_table.sql
-- Every table says, in its folder's table_rules.sql, what becomes of its rows. Declaring again replaces the rules.
--
--   p_on_erase          'keep', or statements
--   p_on_forum_delete   'keep', 'cascade' (a foreign key takes them along), or statements
--   p_on_tenant_delete  'keep', 'with_forums' (none is left once they have gone), 'by_tenant_id', or statements
--   p_export            'none', 'by_tenant_id', or a condition on the row `t`, in which $1 is the tenant's id
--
-- Statements are PL/pgSQL, and read `scope`, a yoke_private.removal_scope. Tables take their turn by p_position and
-- then by name, which is the order of their row locks. Messages are at 700, conversations at 710, actors at 800 and
-- blobs at 900, so by default a table goes while all that it may refer to is still there.
create or replace procedure yoke_private.declare_table(
  p_table regclass, p_on_erase text, p_on_forum_delete text, p_on_tenant_delete text, p_export text,
  p_position integer default 500
)
language plpgsql as $$
declare
  v_name text := (pg_identify_object('pg_class'::regclass, p_table, 0)).identity;
  v_condition text := case p_export when 'none' then null when 'by_tenant_id' then 't.tenant_id = $1' else p_export end;
begin
  if num_nulls(p_on_erase, p_on_forum_delete, p_on_tenant_delete, p_export) > 0 then
    raise exception 'a rule of % is null', v_name;
  end if;
  if v_condition is not null then
    -- A misspelt condition fails here, and not at the first export.
    execute format('select from %s t where (%s) limit 0', v_name, v_condition) using ''::text;
  end if;
  delete from yoke_private.table_rules r where r.table_name = v_name;
  insert into yoke_private.table_rules (
    table_name, position, on_erase, on_forum_delete, on_tenant_delete, export_condition
  ) values (
    v_name, p_position,
    yoke_private.rule_compile(v_name, 'on_erase', p_on_erase),
    yoke_private.rule_compile(v_name, 'on_forum_delete', p_on_forum_delete),
    yoke_private.rule_compile(v_name, 'on_tenant_delete', p_on_tenant_delete),
    v_condition
  );
end $$;
--! EndIncluded support/declare_table.sql
--! Included support/undeclare_table.sql
-- For a migration that drops or renames a table. It takes the qualified name, since the table may be gone already.
create or replace procedure yoke_private.undeclare_table(p_table_name text)
language sql as $$
  select yoke_private.rule_compile(p_table_name, event, 'keep')
  from unnest(array['on_erase', 'on_forum_delete', 'on_tenant_delete']) event;
  delete from yoke_private.table_rules r where r.table_name = p_table_name;
$$;
--! EndIncluded support/undeclare_table.sql
--! Included support/table_rules.sql
call yoke_private.declare_table(
  'yoke.migrations',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.access_rules',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.table_rules',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);
--! EndIncluded support/table_rules.sql

--! Included conversations/conversation_by_id.sql
-- See yoke_private.join_by_id.
create or replace function yoke_private.conversation_by_id(p_id uuid) returns setof yoke.conversations
language sql stable rows 1 as $$
  select * from yoke.conversations c where c.id = p_id limit 1
$$;
--! EndIncluded conversations/conversation_by_id.sql
--! Included conversations/table_rules.sql
call yoke_private.declare_table(
  'yoke.conversations', p_position => 710,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke.conversations c where c.id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke.participants',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke.branches',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke.actors', p_position => 800,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke.actor_instances', p_position => 850,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);
--! EndIncluded conversations/table_rules.sql
--! Included conversations/roster.sql
-- `limit 1` makes it one lookup of an actor for each stint, whatever the statistics say.
create or replace view yoke.roster as
select p.*, a.metadata ->> 'name' as name, a.is_agent
from yoke.participants p, lateral (select * from yoke.actors a where a.id = p.actor_id limit 1) a;

comment on view yoke.roster is 'Each stint, with its actor''s display name.';
call yoke_private.allow('app', 'yoke.roster');
--! EndIncluded conversations/roster.sql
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
  select a.is_agent into v_is_agent from yoke.actors a where a.id = actor_id and a.tenant_id = tenant_id;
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
--! Included conversations/conversation_create_actor.sql
create or replace function yoke.conversation_create_actor(
  tenant_id text, metadata jsonb default '{}', key text default null
)
returns setof yoke.actors rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query
    insert into yoke.actors as a (tenant_id, metadata, key) values (
      yoke_private.check_name('tenant_id', tenant_id),
      yoke_private.check_object('metadata', coalesce(metadata, '{}')),
      case when key is not null then yoke_private.check_name('key', key) end
    )
    on conflict do nothing returning a.*;
  if not found then
    return query select * from yoke.actors a where a.tenant_id = tenant_id and a.key = key;
  end if;
end $$;

comment on function yoke.conversation_create_actor is
  'Creates a chat identity, or returns the one that already has this key. Its display name is metadata.name.';
call yoke_private.allow('app', 'yoke.conversation_create_actor');
call yoke_private.pin_plans('yoke.conversation_create_actor');
--! EndIncluded conversations/conversation_create_actor.sql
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
--! EndIncluded conversations/conversation_update_actor.sql
--! Included conversations/conversation_create_branch.sql
create or replace function yoke.conversation_create_branch(
  tenant_id text, conversation_id uuid, forked_from_message_id uuid
)
returns setof yoke.branches rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  if (yoke_private.check_reader(tenant_id, conversation_id)).join_id is not null then
    raise exception 'conversation % is a monologue: branch its forum instead', conversation_id using errcode = 'YK400';
  end if;
  return query
    insert into yoke.branches as b (tenant_id, conversation_id, forked_from_message_id, parent_branch_id, fork_seq)
    select m.tenant_id, m.conversation_id, m.id, m.branch_id, m.seq
    from yoke.messages m where m.id = forked_from_message_id and m.conversation_id = conversation_id for key share
    returning b.*;
  if not found then
    raise exception 'message % was not found in conversation %', forked_from_message_id, conversation_id
      using errcode = 'YK404';
  end if;
end $$;

comment on function yoke.conversation_create_branch is
  'Forks a forum after one of its messages, which may itself be on a branch.';
call yoke_private.allow('member', 'yoke.conversation_create_branch');
call yoke_private.pin_plans('yoke.conversation_create_branch');
--! EndIncluded conversations/conversation_create_branch.sql
--! Included conversations/conversation_leave_participant.sql
create or replace function yoke.conversation_leave_participant(tenant_id text, participant_id uuid)
returns setof yoke.participants rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_stint yoke.participants;
  v_conversation yoke.conversations;
begin
  select * into v_stint from yoke.participants p where p.id = participant_id and p.tenant_id = tenant_id;
  if not found then
    raise exception 'participant % was not found', participant_id using errcode = 'YK404';
  end if;
  if v_member <> v_stint.actor_id then
    raise exception 'a member can end only its own stint' using errcode = 'YK403';
  end if;
  v_conversation := yoke_private.lock_for_change(tenant_id, v_stint.conversation_id);
  if exists (select from yoke.actors a where a.id = v_stint.actor_id and a.is_agent) then
    if v_conversation.join_id is not null then
      raise exception 'an agent cannot leave its monologue: end its stint in the forum' using errcode = 'YK409';
    end if;
    perform yoke_private.stint_set_state(v_stint, 'left');
  end if;
  return query
    update yoke.participants p set left_at = coalesce(p.left_at, yoke_private.clock())
    where p.id = participant_id returning p.*;
end $$;

comment on function yoke.conversation_leave_participant is
  'Ends a stint; ending it again changes nothing. An agent''s turn is cancelled, and nothing more is forwarded.';
call yoke_private.allow('member', 'yoke.conversation_leave_participant');
call yoke_private.pin_plans('yoke.conversation_leave_participant');
--! EndIncluded conversations/conversation_leave_participant.sql
--! Included conversations/conversation_list_participants.sql
create or replace function yoke.conversation_list_participants(
  tenant_id text, conversation_id uuid, include_left boolean default false
)
returns setof yoke.participants
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  return query select * from yoke.participants p
    where p.conversation_id = conversation_id and (include_left or p.left_at is null)
    order by p.joined_at, p.id;
end $$;

comment on function yoke.conversation_list_participants is 'A conversation''s stints, in the order they began.';
call yoke_private.allow('member', 'yoke.conversation_list_participants');
call yoke_private.pin_plans('yoke.conversation_list_participants');
--! EndIncluded conversations/conversation_list_participants.sql
--! Included conversations/find_conversation.sql
create or replace function yoke_private.find_conversation(p_tenant_id text, p_conversation_id uuid)
returns yoke.conversations
language plpgsql stable as $$
declare
  v_conversation yoke.conversations;
begin
  select * into v_conversation from yoke.conversations c where c.id = p_conversation_id and c.tenant_id = p_tenant_id;
  if found then
    return v_conversation;
  end if;
  perform yoke_private.check_name('tenant_id', p_tenant_id);
  if p_conversation_id is null then
    raise exception 'conversation_id is required' using errcode = 'YK400';
  end if;
  raise exception 'conversation % was not found', p_conversation_id using errcode = 'YK404';
end $$;
--! EndIncluded conversations/find_conversation.sql
--! Included conversations/lock_conversation.sql
-- Holds the conversation until commit. This strength of lock does not block an app's foreign keys.
create or replace function yoke_private.lock_conversation(p_tenant_id text, p_conversation_id uuid)
returns yoke.conversations
language plpgsql as $$
declare
  v_conversation yoke.conversations;
begin
  select * into v_conversation from yoke.conversations c
  where c.id = p_conversation_id and c.tenant_id = p_tenant_id for no key update;
  return case when found then v_conversation else yoke_private.find_conversation(p_tenant_id, p_conversation_id) end;
end $$;
--! EndIncluded conversations/lock_conversation.sql
--! Included conversations/lock_for_change.sql
-- For a change of who takes part. Writing the row, rather than only locking it, makes a REPEATABLE READ post
-- whose snapshot misses the change fail with 40001 instead of passing an agent by.
create or replace function yoke_private.lock_for_change(p_tenant_id text, p_conversation_id uuid)
returns yoke.conversations
language plpgsql as $$
begin
  update yoke.conversations c set last_seq = c.last_seq where c.id = p_conversation_id and c.tenant_id = p_tenant_id;
  return yoke_private.find_conversation(p_tenant_id, p_conversation_id);
end $$;
--! EndIncluded conversations/lock_for_change.sql
--! Included conversations/conversation_get.sql
create or replace function yoke.conversation_get(tenant_id text, conversation_id uuid)
returns setof yoke.conversations rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return next yoke_private.check_reader(tenant_id, conversation_id);
end $$;

comment on function yoke.conversation_get is
  'One conversation. A member must be an active participant.';
call yoke_private.allow('member', 'yoke.conversation_get');
call yoke_private.pin_plans('yoke.conversation_get');
--! EndIncluded conversations/conversation_get.sql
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
        and c.join_id is null
      order by p.conversation_id desc limit max_rows;
  else
    return query select * from yoke.conversations c
      where c.tenant_id = tenant_id and c.join_id is null and c.id < before_id
      order by c.id desc limit max_rows;
  end if;
end $$;

comment on function yoke.conversation_list is
  'A page of forums, newest first: all of them, those that an actor is in, or the one with a key. '
  'A member sees only its own.';
call yoke_private.allow('member', 'yoke.conversation_list');
call yoke_private.pin_plans('yoke.conversation_list');
--! EndIncluded conversations/conversation_list.sql
--! Included conversations/conversation_list_branches.sql
create or replace function yoke.conversation_list_branches(
  tenant_id text, conversation_id uuid, after_id uuid default null, max_rows integer default 100
) returns setof yoke.branches
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  return query select * from yoke.branches b
    where b.conversation_id = conversation_id and b.id > yoke_private.page_after(after_id)
    order by b.id limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.conversation_list_branches is
  'A page of a conversation''s branches, oldest first.';
call yoke_private.allow('member', 'yoke.conversation_list_branches');
call yoke_private.pin_plans('yoke.conversation_list_branches');
--! EndIncluded conversations/conversation_list_branches.sql
--! Included conversations/conversation_roster.sql
create or replace function yoke.conversation_roster(
  tenant_id text, conversation_id uuid, include_left boolean default false, actor_id uuid default null,
  after_id uuid default null, max_rows integer default 100
) returns setof yoke.roster
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  after_id := yoke_private.page_after(after_id);
  max_rows := yoke_private.check_page(max_rows);
  if actor_id is null then
    return query select * from yoke.roster p
      where p.conversation_id = conversation_id and p.id > after_id and (include_left or p.left_at is null)
      order by p.id limit max_rows;
  else
    -- `offset 0` finds the actor's few stints first, where the order would walk all of the conversation's.
    return query select * from (
      select * from yoke.roster p where p.actor_id = actor_id and p.conversation_id = conversation_id offset 0
    ) p
      where p.id > after_id and (include_left or p.left_at is null)
      order by p.id limit max_rows;
  end if;
end $$;

comment on function yoke.conversation_roster is
  'A page of a conversation''s stints with their actors'' names, oldest first.';
call yoke_private.allow('member', 'yoke.conversation_roster');
call yoke_private.pin_plans('yoke.conversation_roster');
--! EndIncluded conversations/conversation_roster.sql

--! Included messages/message_by_id.sql
-- See yoke_private.join_by_id.
create or replace function yoke_private.message_by_id(p_id uuid) returns setof yoke.messages
language sql stable rows 1 as $$
  select * from yoke.messages m where m.id = p_id limit 1
$$;
--! EndIncluded messages/message_by_id.sql
--! Included messages/table_rules.sql
-- Erased messages are kept, as the tombstones that yoke_private.erase makes before it applies any rule.
call yoke_private.declare_table(
  'yoke.messages', p_position => 700,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke.messages m where m.conversation_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke.message_relations',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.client_msg_ids',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
--! EndIncluded messages/table_rules.sql
--! Included messages/linked_messages.sql
create or replace view yoke.linked_messages as
select m.*, (
  select coalesce(jsonb_agg(
    jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id) order by r.id
  ), '[]')
  from yoke.message_relations r where r.message_id = m.id
) as relations
from yoke.messages m;

comment on view yoke.linked_messages is 'Each message, with the relations that it was posted with.';
call yoke_private.allow('app', 'yoke.linked_messages');
--! EndIncluded messages/linked_messages.sql
--! Included messages/lineage.sql
-- The stretches of seq that make up a timeline: the branch's own, then each ancestor's up to the fork.
create or replace function yoke_private.lineage(p_branch_id uuid)
returns table (branch_id uuid, after_seq integer, through_seq integer)
language sql stable rows 1 as $$
  -- Most reads are of the main timeline, which is one stretch and needs no recursion.
  select null::uuid, 0, 2147483647 where p_branch_id is null
  union all (
    with recursive stretch (branch_id, through_seq) as (
      select p_branch_id, (select coalesce(max(m.seq), 0) from yoke.messages m where m.branch_id = p_branch_id)
      union all
      select b.parent_branch_id, b.fork_seq
      -- `limit 1` makes it one lookup for each ancestor, whatever the statistics say.
      from stretch s, lateral (select * from yoke.branches b where b.id = s.branch_id limit 1) b
    )
    select s.branch_id, coalesce((select b.fork_seq from yoke.branches b where b.id = s.branch_id), 0), s.through_seq
    from stretch s where p_branch_id is not null
  )
$$;
--! EndIncluded messages/lineage.sql
--! Included messages/append.sql
-- The one write path: numbers and stores messages, starts the turns they call for, queues their copies and announces
-- them. Returns them in the order given. The caller has checked them and holds their conversations' locks.
--
-- Arrays are matched with array_position rather than joined, which keeps every plan a plain index lookup.
create or replace function yoke_private.append(p_new_messages yoke_private.new_message[]) returns yoke.messages[]
language plpgsql as $$
declare
  v_tick constant interval := '1 microsecond';
  v_new yoke_private.new_message;
  v_message yoke.messages;
  v_messages yoke.messages[];
  v_has_links boolean;
  v_at integer;
  -- One element for each conversation:
  v_ids uuid[] := '{}';
  v_counts integer[];
  v_seqs integer[];
  v_times timestamptz[];
  v_has_input boolean[];
  -- One element for each monologue that gets input to answer:
  v_needs_turn uuid[] := '{}';
  v_requesters uuid[] := '{}';
  -- One element for each turn that starts:
  v_started_in uuid[];
  v_started uuid[];
begin
  if coalesce(cardinality(p_new_messages), 0) = 0 then
    return '{}';
  end if;

  -- 1. Count each conversation's messages, and see who asks for an answer.
  foreach v_new in array p_new_messages loop
    v_at := coalesce(array_position(v_ids, v_new.conversation_id), cardinality(v_ids) + 1);
    v_ids[v_at] := v_new.conversation_id;
    v_counts[v_at] := coalesce(v_counts[v_at], 0) + 1;
    v_has_links := v_has_links or v_new.relations is not null
      or v_new.body -> 'meta' ? 'clientMsgId' or v_new.body @? '$.parts[*].blobId';
    continue when v_new.gate is distinct from 'answer' or v_new.turn_id is not null;
    v_at := array_position(v_needs_turn, v_new.conversation_id);
    if v_at is null then
      v_needs_turn := array_append(v_needs_turn, v_new.conversation_id);
      v_requesters := array_append(v_requesters, yoke_private.asker(v_new.body, v_new.trace));
    elsif v_new.body #> '{meta,followUp}' is distinct from 'true'
      and v_requesters[v_at] is distinct from yoke_private.asker(v_new.body, v_new.trace) then
      v_requesters[v_at] := null;
    end if;
  end loop;

  -- 2. Reserve their seqs and times, and start a turn where none is live.
  with heads as (
    update yoke.conversations c set
      last_seq = c.last_seq + v_counts[array_position(v_ids, c.id)],
      last_message_at = greatest(yoke_private.clock(), c.last_message_at)
        + v_counts[array_position(v_ids, c.id)] * v_tick
    where c.id = any (v_ids)
    returning c.id, c.last_seq, c.last_message_at, v_counts[array_position(v_ids, c.id)] as added
  )
  select array_agg(h.id), array_agg(h.last_seq - h.added), array_agg(h.last_message_at - h.added * v_tick)
  into v_ids, v_seqs, v_times from heads h;
  if v_needs_turn <> '{}' then
    select array_agg(t.monologue_id), array_agg(t.id) into v_started_in, v_started
    from yoke_private.turns_start(v_needs_turn, v_requesters) t;
  end if;

  -- 3. Number each message, and give input to the turn that it started.
  foreach v_new in array p_new_messages loop
    v_at := array_position(v_ids, v_new.conversation_id);
    v_seqs[v_at] := v_seqs[v_at] + 1;
    v_times[v_at] := v_times[v_at] + v_tick;
    if v_new.gate = 'answer' and v_new.turn_id is null then
      v_new.turn_id := v_started[array_position(v_started_in, v_new.conversation_id)];
      -- A follow-up waits for the live turn, unless it is the input that started it.
      if v_new.body #> '{meta,followUp}' = 'true' and (v_new.turn_id is null or v_has_input[v_at]) then
        v_new.turn_id := null;
        v_new.trace['heldBy'] := (
          select to_jsonb(t.id) from yoke_private.live_turns t where t.monologue_id = v_new.conversation_id
        );
      end if;
      v_has_input[v_at] := true;
    end if;
    v_message.id := yoke_private.new_id();
    v_message.seq := v_seqs[v_at];
    v_message.created_at := v_times[v_at];
    v_message.tenant_id := v_new.tenant_id;
    v_message.conversation_id := v_new.conversation_id;
    v_message.type := v_new.type;
    v_message.author_participant_id := v_new.author_participant_id;
    v_message.body := v_new.body;
    v_message.branch_id := v_new.branch_id;
    v_message.source_message_id := v_new.source_message_id;
    v_message.turn_id := v_new.turn_id;
    v_message.in_monologue := v_new.in_monologue;
    v_message.gate := v_new.gate;
    v_message.trace := v_new.trace;
    v_messages := array_append(v_messages, v_message);
  end loop;

  -- 4. Store and announce them, then queue their copies.
  with stored as (
    insert into yoke.messages select * from unnest(v_messages)
  )
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  select m.id, m.tenant_id, m.conversation_id, 'conversation.message.posted', jsonb_build_object('seq', m.seq),
    m.created_at
  from unnest(v_messages) m;

  if v_has_links then
    perform yoke_private.store_links(p_new_messages, v_messages);
  end if;
  perform yoke_private.outbox_enqueue(v_messages);
  return v_messages;
end $$;
--! EndIncluded messages/append.sql
--! Included messages/check_member_post.sql
create or replace function yoke_private.check_member_post(
  p_new yoke_private.new_message, p_author_actor_id uuid, p_member uuid
)
returns void
language plpgsql stable as $$
declare
  v_refusal text := case
    when not yoke_private.is_active(p_new.tenant_id, p_new.conversation_id, p_member)
      then 'post where it is not an active participant'
    when p_author_actor_id is distinct from p_member then 'post as anyone but itself'
    when p_new.type = 'system' then 'post type system'
    when p_new.body -> 'meta' ?| array['sourceConversationId', 'sourceMessageId', 'sourceActorId']
      then 'set meta.source*'
    when p_new.body @? '$.parts[*] ? (@.type == "tool_call" || @.type == "tool_result" || @.type == "reasoning")'
      then 'post tool or reasoning parts'
  end;
begin
  if v_refusal is not null then
    raise exception 'a member cannot %', v_refusal using errcode = 'YK403';
  end if;
end $$;
--! EndIncluded messages/check_member_post.sql
--! Included messages/accept_post.sql
-- Turns a caller's post into a new message, or finds the message that it repeats. The conversation is locked.
create or replace function yoke_private.accept_post(
  p_conversation yoke.conversations, p_author uuid, p_body jsonb, p_type text, p_relations jsonb, p_branch_id uuid,
  p_member uuid, out accepted yoke_private.new_message, out repeated yoke.messages
)
language plpgsql as $$
declare
  v_actor_id uuid;
  v_left_at timestamptz;
  v_conversation_id uuid;
begin
  accepted := yoke_private.new_message(
    p_conversation.tenant_id, p_conversation.id, yoke_private.normalise_body(p_body),
    p_conversation.join_id is not null,
    p_type => yoke_private.check_name('type', coalesce(p_type, 'message')), p_author => p_author,
    p_branch_id => p_branch_id
  );
  if p_author is not null then
    select p.actor_id, p.left_at, p.conversation_id into v_actor_id, v_left_at, v_conversation_id
    from yoke.participants p where p.id = p_author and p.tenant_id = p_conversation.tenant_id;
    if not found then
      raise exception 'participant % was not found', p_author using errcode = 'YK404';
    elsif v_conversation_id <> p_conversation.id then
      raise exception 'participant % is not a participant of conversation %', p_author, p_conversation.id
        using errcode = 'YK403';
    end if;
  end if;
  if p_member is not null then
    perform yoke_private.check_member_post(accepted, v_actor_id, p_member);
  end if;
  if p_branch_id is not null then
    perform yoke_private.check_branch(p_conversation.id, p_branch_id);
  end if;
  if p_relations <> '[]' then
    accepted.relations := yoke_private.check_relations(p_conversation, v_actor_id, p_relations, p_member);
  end if;
  if accepted.body -> 'meta' ? 'clientMsgId' then
    repeated := yoke_private.find_repeat(accepted, v_actor_id);
    if repeated.id is not null then
      return;
    end if;
  end if;

  if v_left_at is not null then
    raise exception 'participant % has left conversation %', p_author, p_conversation.id using errcode = 'YK403';
  end if;
  if accepted.relations is not null or accepted.body @? '$.parts[*].blobId' then
    perform yoke_private.check_sources(accepted, p_member);
  end if;
  if accepted.in_monologue then
    accepted := yoke_private.gate_monologue_post(accepted, p_conversation.join_id, v_actor_id);
  elsif p_branch_id is not null then
    perform yoke_private.join_branch(p_conversation.id, p_branch_id);
  end if;
end $$;
--! EndIncluded messages/accept_post.sql
--! Included messages/check_relations.sql
-- Returns the relations sorted and without repeats, or null for none.
create or replace function yoke_private.check_relations(
  p_conversation yoke.conversations, p_author_actor_id uuid, p_relations jsonb, p_member uuid
) returns jsonb
language plpgsql stable as $$
declare
  v_count integer := jsonb_array_length(yoke_private.check_type('relations', p_relations, 'array'));
  v_path text;
  v_type text;
  v_target_id uuid;
  v_target yoke.messages;
  v_checked jsonb[];
begin
  if v_count > 256 then
    raise exception 'relations holds % entries; the limit is 256', v_count using errcode = 'YK413';
  end if;
  for i in 0 .. v_count - 1 loop
    v_path := format('relations[%s]', i);
    v_type := yoke_private.check_type(v_path, p_relations -> i, 'object') ->> 'relationType';
    v_target_id := yoke_private.to_uuid(p_relations -> i ->> 'targetMessageId');
    if v_type is null or v_type not in ('reply', 'edit', 'reaction', 'mirror') then
      raise exception '%.relationType must be reply, edit, reaction or mirror', v_path using errcode = 'YK400';
    elsif v_target_id is null then
      raise exception '%.targetMessageId must be a uuid', v_path using errcode = 'YK400';
    end if;

    select * into v_target from yoke.messages m where m.id = v_target_id and m.tenant_id = p_conversation.tenant_id;
    if not found or (v_type <> 'mirror' and v_target.conversation_id <> p_conversation.id) then
      raise exception '%: message % was not found in this %', v_path, v_target_id,
        case v_type when 'mirror' then 'tenant' else 'conversation' end using errcode = 'YK404';
    elsif p_member is not null
      and not yoke_private.is_active(v_target.tenant_id, v_target.conversation_id, p_member) then
      raise exception '%: a member can mirror only what it can see', v_path using errcode = 'YK403';
    elsif v_type = 'edit'
      and yoke_private.actor_of(v_target.author_participant_id) is distinct from p_author_actor_id then
      raise exception '%: only the author of message % may edit it', v_path, v_target_id using errcode = 'YK403';
    end if;
    v_checked := v_checked || jsonb_build_object('relationType', v_type, 'targetMessageId', v_target_id);
  end loop;
  return (select jsonb_agg(distinct r order by r) from unnest(v_checked) r);
end $$;
--! EndIncluded messages/check_relations.sql
--! Included messages/check_sources.sql
-- Refuses a post that would use a blob it cannot see, or bring erased content back as an edit or a mirror.
-- The locks make a concurrent erasure wait for this post, and so find it.
create or replace function yoke_private.check_sources(p_new yoke_private.new_message, p_member uuid) returns void
language plpgsql as $$
declare
  v_id uuid;
  v_position bigint;
begin
  for v_id, v_position in
    select (p.part ->> 'blobId')::uuid, p.position - 1
    from jsonb_array_elements(p_new.body -> 'parts') with ordinality p (part, position) where p.part ? 'blobId'
  loop
    perform from yoke.blobs b where b.id = v_id and b.tenant_id = p_new.tenant_id for key share;
    if not found or (p_member is not null and not yoke_private.can_see_blob(p_new.tenant_id, v_id, p_member)) then
      raise exception 'body.parts[%].blobId: blob % was not found', v_position, v_id using errcode = 'YK404';
    end if;
  end loop;
  for v_id in
    select r ->> 'targetMessageId'
    from jsonb_array_elements(p_new.relations) r where r ->> 'relationType' in ('edit', 'mirror')
  loop
    perform from yoke.messages m where m.id = v_id and m.erased_at is null for key share;
    if not found then
      raise exception 'message % has been erased, so it cannot be edited or mirrored', v_id using errcode = 'YK409';
    end if;
  end loop;
end $$;
--! EndIncluded messages/check_sources.sql
--! Included messages/conversation_list_messages.sql
create or replace function yoke.conversation_list_messages(
  tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid default null,
  after_seq bigint default null, before_seq bigint default null, max_rows integer default 100
) returns setof yoke.messages
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  max_rows := yoke_private.check_page(coalesce(max_rows, 100));
  perform yoke_private.check_viewer(tenant_id, conversation_id, viewer_actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  if after_seq is null then
    return query select * from yoke_private.timeline_last(conversation_id, branch_id, before_seq, max_rows) m
      order by m.seq;
  else
    return query select * from yoke_private.timeline_first(conversation_id, branch_id, after_seq, before_seq, max_rows);
  end if;
end $$;

comment on function yoke.conversation_list_messages is
  'A page of the transcript in seq order, for an active participant: the latest page, unless after_seq is given.';
call yoke_private.allow('member', 'yoke.conversation_list_messages');
call yoke_private.pin_plans('yoke.conversation_list_messages');
--! EndIncluded messages/conversation_list_messages.sql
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
        "tenantId" text, "conversationId" uuid, "viewerActorId" uuid, "branchId" uuid, "afterSeq" bigint
      )
    ) with ordinality r (tenant_id, conversation_id, viewer_actor_id, branch_id, after_seq, position)
    -- `offset 0` checks each read once, and not again for each use of the answer.
    cross join lateral (
      select yoke_private.is_active(r.tenant_id, r.conversation_id, r.viewer_actor_id) and (
        r.branch_id is null
        or exists (select from yoke.branches b where b.id = r.branch_id and b.conversation_id = r.conversation_id)
      ) as allowed
      offset 0
    ) a
    cross join lateral (
      select m from yoke_private.timeline_first(r.conversation_id, r.branch_id, r.after_seq, null, max_rows) m
      where a.allowed
      union all
      select null where not a.allowed
    ) found (message);
end $$;

comment on function yoke.conversation_poll_messages is
  'Reads on in many conversations at once. reads is [{tenantId, conversationId, viewerActorId, branchId, afterSeq}], '
  'and item counts them from 0. A read that conversation_list_messages would refuse gives one row with a null message.';
call yoke_private.allow('app', 'yoke.conversation_poll_messages');
call yoke_private.pin_plans('yoke.conversation_poll_messages');
--! EndIncluded messages/conversation_poll_messages.sql
--! Included messages/conversation_post_message.sql
create or replace function yoke.conversation_post_message(
  tenant_id text, conversation_id uuid, author_participant_id uuid, body jsonb,
  type text default 'message', relations jsonb default '[]', branch_id uuid default null
) returns setof yoke.messages rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_post record := yoke_private.accept_post(
    yoke_private.lock_conversation(tenant_id, conversation_id), author_participant_id, body, type, relations, branch_id,
    v_member
  );
begin
  if (v_post.repeated).id is not null then
    return next v_post.repeated;
  else
    return next (yoke_private.append(array[v_post.accepted]))[1];
  end if;
end $$;

comment on function yoke.conversation_post_message is
  'Posts a message in the caller''s transaction, and holds the conversation until that commits. '
  'A null author is the system. A repeated meta.clientMsgId returns the first message.';
call yoke_private.allow('member', 'yoke.conversation_post_message');
call yoke_private.pin_plans('yoke.conversation_post_message');
--! EndIncluded messages/conversation_post_message.sql
--! Included messages/conversation_post_messages.sql
create or replace function yoke.conversation_post_messages(posts jsonb, wait boolean default false)
returns table (item integer, message yoke.messages, error_code text, error text)
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '1ms' as $$
declare
  v_post record;
  v_conversation yoke.conversations;
  v_checked record;
  v_deferred uuid[] := '{}';
  v_keys text[] := '{}';
  v_new_messages yoke_private.new_message[];
  v_items integer[];
begin
  if jsonb_array_length(yoke_private.check_type('posts', posts, 'array')) > 1000 then
    raise exception 'posts holds % entries; the limit is 1000', jsonb_array_length(posts) using errcode = 'YK413';
  end if;
  item := -1;
  for v_post in
    select p.*, p."conversationId" || (p.body #>> '{meta,clientMsgId}') as key from jsonb_to_recordset(posts) p (
      "tenantId" text, "conversationId" uuid, "authorParticipantId" uuid, body jsonb, type text, relations jsonb,
      "branchId" uuid, "asActorId" uuid
    )
  loop
    item := item + 1;
    if wait and item = 0 then
      perform yoke_private.await_conversation(v_post."conversationId");
    end if;
    select * into v_conversation from yoke.conversations c
    where c.id = v_post."conversationId" and c.tenant_id = v_post."tenantId" for no key update skip locked;
    begin
      if not found then
        perform yoke_private.find_conversation(v_post."tenantId", v_post."conversationId");
      end if;
      -- A clientMsgId that this batch has yet to store cannot be recognised, so its repeat waits for the next one.
      if v_conversation.id is null or v_conversation.id = any (v_deferred) or v_post.key = any (v_keys) then
        raise lock_not_available;
      end if;
      v_checked := yoke_private.accept_post(
        v_conversation, v_post."authorParticipantId", v_post.body, v_post.type, v_post.relations, v_post."branchId",
        v_post."asActorId"
      );
    exception
      when sqlstate 'YK000' then
        return query select item, null::yoke.messages, sqlstate, sqlerrm;
        continue;
      -- Also a blob or a mirror's source that an erasure holds.
      when lock_not_available then
        v_deferred := v_deferred || v_post."conversationId";
        return query select item, null::yoke.messages, sqlstate, 'the conversation is busy: send the post again';
        continue;
    end;
    if (v_checked.repeated).id is not null then
      return query select item, v_checked.repeated, null, null;
      continue;
    end if;
    v_new_messages := v_new_messages || v_checked.accepted;
    v_items := v_items || item;
    if v_post.key is not null then
      v_keys := v_keys || v_post.key;
    end if;
  end loop;
  set local lock_timeout = '200ms';
  return query select unnest(v_items), unnest(yoke_private.append(v_new_messages)), null, null;
end $$;

comment on function yoke.conversation_post_messages is
  'Posts up to 1,000 messages, each stored or refused alone. '
  'posts is [{tenantId, conversationId, authorParticipantId, body, type, relations, branchId, asActorId}], where '
  'asActorId applies a member''s rules, and item counts them from 0. A conversation that another transaction holds '
  'gives error_code 55P03; with wait, the first one is awaited for 200 ms.';
call yoke_private.allow('app', 'yoke.conversation_post_messages');
call yoke_private.pin_plans('yoke.conversation_post_messages');
--! EndIncluded messages/conversation_post_messages.sql
--! Included messages/new_message.sql
create or replace function yoke_private.new_message(
  p_tenant_id text, p_conversation_id uuid, p_body jsonb, p_in_monologue boolean,
  p_type text default 'message', p_author uuid default null, p_branch_id uuid default null,
  p_relations jsonb default null, p_source_id uuid default null, p_turn_id uuid default null,
  p_gate text default null, p_trace jsonb default null
) returns yoke_private.new_message
language sql immutable
return row(
  p_tenant_id, p_conversation_id, p_body, p_type, p_author, p_branch_id, p_relations,
  p_source_id, p_turn_id, p_in_monologue, p_gate, p_trace
)::yoke_private.new_message;
--! EndIncluded messages/new_message.sql
--! Included messages/find_repeat.sql
-- The message that an earlier post with this clientMsgId stored, if any. Other content is a conflict.
create or replace function yoke_private.find_repeat(p_new yoke_private.new_message, p_author_actor_id uuid)
returns yoke.messages
language plpgsql stable as $$
declare
  v_client_msg_id text := p_new.body #>> '{meta,clientMsgId}';
  v_first yoke.messages;
  v_relations jsonb;
begin
  select * into v_first from yoke.messages m where m.id = (
    select k.message_id from yoke_private.client_msg_ids k
    where k.conversation_id = p_new.conversation_id and k.author = coalesce(p_author_actor_id::text, 'system')
      and k.client_msg_id = v_client_msg_id
  );
  if not found or v_first.erased_at is not null then
    return v_first;
  end if;
  select jsonb_agg(r order by r) into v_relations from (
    select jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id)
    from yoke.message_relations r where r.message_id = v_first.id
  ) stored (r);
  if (v_first.body, v_first.type, v_first.branch_id, v_relations)
    is distinct from (p_new.body, p_new.type, p_new.branch_id, p_new.relations) then
    raise exception 'clientMsgId % was already used for message %, which has other content',
      quote_literal(v_client_msg_id), v_first.id
      using errcode = 'YK409';
  end if;
  return v_first;
end $$;
--! EndIncluded messages/find_repeat.sql
--! Included messages/portable_parts.sql
-- The parts that may be copied to another conversation: text that is not blank, and media if asked for. Null if none.
create or replace function yoke_private.portable_parts(p_body jsonb, p_with_media boolean) returns jsonb
language plpgsql immutable as $$
declare
  v_parts jsonb := jsonb_path_query_array(
    p_body,
    '$.parts[*] ? (
      (@.type == "text"
        && @.text like_regex "[^\\s\u0085\u00a0\u1680\u2000-\u200d\u2028\u2029\u202f\u205f\u2060\u3000\ufeff]")
      || ($media == true && exists(@.blobId))
    )',
    case when p_with_media then '{"media": true}'::jsonb else '{"media": false}' end
  );
begin
  if v_parts @? '$[*].providerData' then
    select jsonb_agg(p.part - 'providerData' order by p.position) into v_parts
    from jsonb_array_elements(v_parts) with ordinality p (part, position);
  end if;
  return nullif(v_parts, '[]');
end $$;
--! EndIncluded messages/portable_parts.sql
--! Included messages/store_links.sql
-- Stores what only some messages have: relations, blobs and a clientMsgId.
create or replace function yoke_private.store_links(
  p_new_messages yoke_private.new_message[], p_messages yoke.messages[]
) returns void
language plpgsql as $$
begin
  with relations as (
    insert into yoke.message_relations (tenant_id, message_id, relation_type, target_message_id)
    select d.tenant_id, p_messages[d.ordinality].id, r ->> 'relationType', (r ->> 'targetMessageId')::uuid
    from unnest(p_new_messages) with ordinality d, jsonb_array_elements(d.relations) r
  ), blobs as (
    insert into yoke_private.blob_uses (tenant_id, blob_id, message_id, conversation_id)
    select distinct m.tenant_id, (b #>> '{}')::uuid, m.id, m.conversation_id
    from unnest(p_messages) m, jsonb_path_query(m.body, '$.parts[*].blobId') b
  )
  insert into yoke_private.client_msg_ids (tenant_id, conversation_id, author, client_msg_id, message_id)
  select m.tenant_id, m.conversation_id, coalesce(yoke_private.actor_of(m.author_participant_id)::text, 'system'),
    m.body #>> '{meta,clientMsgId}', m.id
  from unnest(p_messages) m
  where m.body -> 'meta' ? 'clientMsgId' and m.source_message_id is null;
end $$;
--! EndIncluded messages/store_links.sql
--! Included messages/text_body.sql
create or replace function yoke_private.text_body(p_text text, p_format text default 'plain') returns jsonb
language sql stable
return jsonb_build_object(
  'parts', jsonb_build_array(jsonb_build_object('type', 'text', 'text', p_text, 'format', p_format))
);
--! EndIncluded messages/text_body.sql
--! Included messages/timeline_first.sql
-- The first messages of a timeline between two seqs.
create or replace function yoke_private.timeline_first(
  p_conversation_id uuid, p_branch_id uuid, p_after_seq bigint, p_before_seq bigint, p_max_rows integer
) returns setof yoke.messages
language sql stable as $$
  -- Each stretch is read in the order of its index, and only as far as a page can reach.
  select m.* from yoke_private.lineage(p_branch_id) l, lateral (
    select * from yoke.messages m
    where m.conversation_id = p_conversation_id and m.branch_id is not distinct from l.branch_id
      and m.seq > greatest(l.after_seq, p_after_seq) and m.seq <= least(l.through_seq, p_before_seq - 1)
    order by m.seq limit p_max_rows
  ) m
  order by m.seq limit p_max_rows
$$;
--! EndIncluded messages/timeline_first.sql
--! Included messages/timeline_last.sql
-- The last messages of a timeline before a seq, newest first.
create or replace function yoke_private.timeline_last(
  p_conversation_id uuid, p_branch_id uuid, p_before_seq bigint, p_max_rows integer
)
returns setof yoke.messages
language sql stable as $$
  -- Each stretch is read in the order of its index, and only as far as a page can reach.
  select m.* from yoke_private.lineage(p_branch_id) l, lateral (
    select * from yoke.messages m
    where m.conversation_id = p_conversation_id and m.branch_id is not distinct from l.branch_id
      and m.seq > l.after_seq and m.seq <= least(l.through_seq, p_before_seq - 1)
    order by m.seq desc limit p_max_rows
  ) m
  order by m.seq desc limit p_max_rows
$$;
--! EndIncluded messages/timeline_last.sql
--! Included messages/conversation_get_message.sql
create or replace function yoke.conversation_get_message(tenant_id text, message_id uuid)
returns setof yoke.linked_messages rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  -- First, so that a member learns nothing about another tenant's ids.
  perform yoke_private.member_actor(tenant_id);
  perform yoke_private.check_reader(tenant_id, (yoke_private.find_message(tenant_id, message_id)).conversation_id);
  return query select * from yoke.linked_messages m where m.id = message_id;
end $$;

comment on function yoke.conversation_get_message is
  'One message with its relations. A member must be an active participant of its conversation.';
call yoke_private.allow('member', 'yoke.conversation_get_message');
call yoke_private.pin_plans('yoke.conversation_get_message');
--! EndIncluded messages/conversation_get_message.sql
--! Included messages/conversation_transcript.sql
create or replace function yoke.conversation_transcript(
  tenant_id text, conversation_id uuid, viewer_actor_id uuid default null, branch_id uuid default null,
  after_seq bigint default null, before_seq bigint default null, max_rows integer default 100
) returns setof yoke.linked_messages
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_message record;
  v_ids uuid[];
  v_bytes bigint := 0;
begin
  max_rows := yoke_private.check_page(max_rows);
  perform yoke_private.check_reader(tenant_id, conversation_id, viewer_actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  for v_message in
    select m.id, m.body
    from yoke_private.timeline_last(conversation_id, branch_id, before_seq, max_rows) m where after_seq is null
    union all
    select m.id, m.body from yoke_private.timeline_first(conversation_id, branch_id, after_seq, before_seq, max_rows) m
    where after_seq is not null
  loop
    v_ids := v_ids || v_message.id;
    v_bytes := v_bytes + octet_length(v_message.body::text);
    exit when v_bytes >= 4 * 1024 * 1024;
  end loop;
  return query select * from yoke.linked_messages m where m.id = any (v_ids) order by m.seq;
end $$;

comment on function yoke.conversation_transcript is
  'Like conversation_list_messages, but with relations, in pages that end early once they hold 4 MiB, and with no need '
  'for a viewer.';
call yoke_private.allow('member', 'yoke.conversation_transcript');
call yoke_private.pin_plans('yoke.conversation_transcript');
--! EndIncluded messages/conversation_transcript.sql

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
--! EndIncluded blobs/table_rules.sql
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
--! EndIncluded blobs/blob_get.sql
--! Included blobs/blob_path.sql
-- A long id is cut into folders, each but the last ending in a dash, so that no tenant's prefix begins another's.
create or replace function yoke.blob_path(tenant_id text, storage_key text) returns text
language sql stable strict security definer set search_path = pg_catalog, pg_temp as $$
  select 'tenants/' || regexp_replace(encode(convert_to(tenant_id, 'UTF8'), 'hex'), '.{200}(?!$)', '\&-/', 'g')
    || '/' || storage_key
$$;

comment on function yoke.blob_path is
  'Where a blob''s bytes belong: the object''s key in the bucket, or the file''s path in the storage folder.';
call yoke_private.allow('app', 'yoke.blob_path');
--! EndIncluded blobs/blob_path.sql
--! Included blobs/blob_register.sql
create or replace function yoke.blob_register(
  tenant_id text, mime_type text, size_bytes bigint, sha256 text, storage_key text,
  filename text default null, width integer default null, height integer default null, duration_ms integer default null,
  metadata jsonb default '{}', uploader_actor_id uuid default null
) returns setof yoke.blobs rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_refusal text := case
    when yoke_private.check_name('mime_type', mime_type) collate "C" !~ '^[\w.+-]+/[\w.+-]+( *;[ -~]*)?$'
      then 'mime_type must look like image/png'
    when size_bytes is null or size_bytes < 0 then 'size_bytes must be zero or more'
    when sha256 is null or sha256 !~* '^[0-9a-f]{64}$' then 'sha256 must be 64 hexadecimal digits'
    when yoke_private.check_name('storage_key', storage_key) ~ '(^|/)\.{0,2}(/|$)|[\\[:cntrl:]]'
      then 'storage_key must be a relative path without empty, "." or ".." segments, backslashes or control characters'
    when least(width, height, duration_ms) < 0 then 'width, height and duration_ms must be zero or more'
  end;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  end if;
  if octet_length(filename) > 1024 then
    raise exception 'filename is % bytes long; the limit is 1024', octet_length(filename) using errcode = 'YK413';
  end if;
  if uploader_actor_id is not null and not exists (
    select from yoke.actors a where a.id = uploader_actor_id and a.tenant_id = tenant_id
  ) then
    raise exception 'actor % was not found', uploader_actor_id using errcode = 'YK404';
  end if;
  return query
    insert into yoke.blobs as b (
      tenant_id, mime_type, size_bytes, sha256, storage_key, filename, width, height, duration_ms, metadata,
      uploader_actor_id
    ) values (
      yoke_private.check_name('tenant_id', tenant_id), mime_type, size_bytes, lower(sha256), storage_key, filename,
      width, height, duration_ms, yoke_private.check_object('metadata', coalesce(metadata, '{}')), uploader_actor_id
    )
    on conflict do nothing returning b.*;
  if found then
    return;
  end if;
  return query select * from yoke.blobs b
    where b.tenant_id = tenant_id and b.storage_key = storage_key and b.sha256 = lower(sha256)
      and b.size_bytes = size_bytes;
  if not found then
    raise exception 'storage_key % already names a blob with other content', quote_literal(storage_key)
      using errcode = 'YK409';
  end if;
end $$;

comment on function yoke.blob_register is
  'Records a file whose bytes the caller uploads itself, at storage_key below the tenant''s prefix. '
  'Registering it again returns the same blob.';
call yoke_private.allow('app', 'yoke.blob_register');
call yoke_private.pin_plans('yoke.blob_register');
--! EndIncluded blobs/blob_register.sql
--! Included blobs/blob_trash_follow.sql
-- Keeps the trash true to yoke.blobs. A key that is registered again leaves the trash, or waits until its old bytes are
-- gone.
create or replace function yoke_private.blob_trash_follow() returns trigger
language plpgsql as $$
begin
  if tg_op = 'INSERT' then
    delete from yoke_private.blob_trash t where t.path = yoke.blob_path(new.tenant_id, new.storage_key);
  else
    insert into yoke_private.blob_trash (path)
    values (yoke.blob_path(old.tenant_id, old.storage_key)) on conflict do nothing;
    perform yoke_private.wake('trash');
  end if;
  return null;
end $$;

create or replace trigger blob_trash_follow after insert or delete on yoke.blobs
for each row execute function yoke_private.blob_trash_follow();
--! EndIncluded blobs/blob_trash_follow.sql
--! Included blobs/blobs_release.sql
-- Deletes those of these blobs that no message uses any more. The lock waits out a post that is about to use one.
create or replace function yoke_private.blobs_release(p_blob_ids uuid[]) returns void
language sql as $$
  select from yoke.blobs b where b.id = any (p_blob_ids) order by b.id for update;
  delete from yoke.blobs b
  where b.id = any (p_blob_ids) and not exists (select from yoke_private.blob_uses u where u.blob_id = b.id);
$$;
--! EndIncluded blobs/blobs_release.sql
--! Included blobs/is_due_trash.sql
create or replace function yoke_private.is_due_trash(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.blob_trash b where b.due_at <= yoke_private.now());
end $$;
--! EndIncluded blobs/is_due_trash.sql

--! Included access/is_active.sql
create or replace function yoke_private.is_active(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid)
returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from yoke.participants p
    where p.actor_id = p_actor_id and p.conversation_id = p_conversation_id and p.tenant_id = p_tenant_id
      and p.left_at is null
  );
end $$;
--! EndIncluded access/is_active.sql
--! Included access/member_actor.sql
-- The actor that the caller is confined to, or null for a caller with `app` access.
-- Inside a definer function current_user is the owner, so the caller is its SET ROLE or else its login.
-- `yoke.level = member` lets a more trusted connection confine itself; no setting raises a level.
create or replace function yoke_private.member_actor(p_tenant_id text) returns uuid
language plpgsql stable as $$
begin
  if current_setting('yoke.level', true) is distinct from 'member' and has_function_privilege(
    coalesce(nullif(current_setting('role'), 'none'), session_user), 'yoke_private.app_level()'::regprocedure, 'execute'
  ) then
    return null;
  end if;
  if yoke_private.setting_actor() is null then
    raise exception 'a member must set yoke.tenant_id and yoke.actor_id (a uuid) in its transaction'
      using errcode = 'YK403';
  end if;
  if p_tenant_id is distinct from current_setting('yoke.tenant_id', true) then
    raise exception 'a member can act only in the tenant that yoke.tenant_id names' using errcode = 'YK403';
  end if;
  return yoke_private.setting_actor();
end $$;
--! EndIncluded access/member_actor.sql
--! Included access/member_conversations.sql
create or replace function yoke_private.member_conversations() returns setof uuid
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select p.conversation_id from yoke.participants p
  where p.actor_id = yoke_private.setting_actor() and p.tenant_id = current_setting('yoke.tenant_id', true)
    and p.left_at is null
$$;

call yoke_private.allow('member', 'yoke_private.member_conversations');
--! EndIncluded access/member_conversations.sql
--! Included access/access_apply.sql
-- Leaves a role with exactly the privileges of a level, or with none for a null level.
create or replace function yoke_private.access_apply(p_grantee text, p_level text) returns void
language plpgsql as $$
declare
  v_object record;
begin
  execute format('revoke all on schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all routines in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all tables in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all sequences in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  if p_level is null then
    return;
  end if;
  execute format('grant usage on schema yoke to %s', p_grantee);
  for v_object in select * from yoke_private.access_objects o where o.level in ('member', p_level) loop
    execute format('grant %s on %s to %s', v_object.privilege, v_object.target, p_grantee);
  end loop;
  if p_level = 'app' then
    execute format(
      'grant references on yoke.actors, yoke.conversations, yoke.participants, yoke.messages, yoke.blobs to %s',
      p_grantee
    );
  end if;
end $$;
--! EndIncluded access/access_apply.sql
--! Included access/access_confine.sql
create or replace function yoke.access_confine(tenant_id text, actor_id uuid, function_name text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if not exists (
    select from yoke_private.access_rules r where r.object = 'yoke.' || function_name and r.level = 'member'
  ) then
    raise exception 'a member cannot call %', function_name using errcode = 'YK403';
  end if;
  if not exists (select from yoke.actors a where a.id = actor_id and a.tenant_id = access_confine.tenant_id) then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  perform set_config('yoke.level', 'member', true), set_config('yoke.tenant_id', tenant_id, true),
    set_config('yoke.actor_id', actor_id::text, true);
end $$;

comment on function yoke.access_confine is
  'Lets a trusted connection call one function for an actor: refuses a function that members may not call, and applies '
  'a member''s rules until the transaction ends.';
call yoke_private.allow('app', 'yoke.access_confine');
call yoke_private.pin_plans('yoke.access_confine');
--! EndIncluded access/access_confine.sql
--! Included access/access_grant.sql
create or replace function yoke.access_grant(role text, level text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if level is null or level not in ('app', 'member') then
    raise exception 'level must be app or member, not %', quote_nullable(level) using errcode = 'YK400';
  end if;
  perform yoke_private.access_apply(yoke_private.check_grantee(role), level);
end $$;

comment on function yoke.access_grant is
  'Gives an existing role a level, replacing the one it had. app calls the API and reads the tables of all tenants. '
  'member acts as the one actor that the settings yoke.tenant_id and yoke.actor_id name.';
call yoke_private.allow('owner', 'yoke.access_grant');
--! EndIncluded access/access_grant.sql
--! Included access/check_reader.sql
-- A caller with `app` access may read without naming a viewer. A member always reads as itself.
create or replace function yoke_private.check_reader(
  p_tenant_id text, p_conversation_id uuid, p_viewer_actor_id uuid default null
)
returns yoke.conversations
language plpgsql stable as $$
declare
  v_viewer uuid := coalesce(p_viewer_actor_id, yoke_private.member_actor(p_tenant_id));
begin
  if v_viewer is not null then
    perform yoke_private.check_viewer(p_tenant_id, p_conversation_id, v_viewer);
  end if;
  return yoke_private.find_conversation(p_tenant_id, p_conversation_id);
end $$;
--! EndIncluded access/check_reader.sql
--! Included access/check_viewer.sql
-- Refuses a viewer that is not an active participant, and a member that names anyone but itself.
create or replace function yoke_private.check_viewer(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid)
returns void
language plpgsql stable as $$
begin
  perform yoke_private.check_self(p_tenant_id, p_actor_id);
  if not yoke_private.is_active(p_tenant_id, p_conversation_id, p_actor_id) then
    perform yoke_private.find_conversation(p_tenant_id, p_conversation_id);
    if not exists (select from yoke.actors a where a.id = p_actor_id and a.tenant_id = p_tenant_id) then
      raise exception 'actor % was not found', p_actor_id using errcode = 'YK404';
    end if;
    raise exception 'actor % is not an active participant of conversation %', p_actor_id, p_conversation_id
      using errcode = 'YK403';
  end if;
end $$;
--! EndIncluded access/check_viewer.sql

--! Included agents/join_by_id.sql
-- The planner inlines a lookup by id. Its `limit 1` keeps it one index probe for each outer row, where a plain join
-- could be turned round to scan this table.
create or replace function yoke_private.join_by_id(p_id uuid) returns setof yoke_private.joins
language sql stable rows 1 as $$
  select * from yoke_private.joins j where j.id = p_id limit 1
$$;
--! EndIncluded agents/join_by_id.sql
--! Included agents/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.joins',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
--! EndIncluded agents/table_rules.sql
--! Included agents/find_agent_stint.sql
create or replace function yoke_private.find_agent_stint(p_tenant_id text, p_forum_id uuid, p_actor_id uuid)
returns yoke.participants
language plpgsql stable as $$
declare
  v_stint yoke.participants;
begin
  perform yoke_private.find_conversation(p_tenant_id, p_forum_id);
  select * into v_stint from yoke.participants p where p.id = (
    select j.forum_participant_id from yoke_private.joins j
    where j.forum_id = p_forum_id and j.actor_id = p_actor_id and j.branch_id is null and j.state <> 'left'
  );
  if not found then
    raise exception 'no agent % is active in forum %', p_actor_id, p_forum_id using errcode = 'YK404';
  end if;
  return v_stint;
end $$;
--! EndIncluded agents/find_agent_stint.sql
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
    where o.stage = 'ingestion' and o.join_id = v_join.id and o.gate is null;
    perform yoke_private.outbox_withhold(v_join.id, null, p_state);
    perform yoke_private.turn_stop(t, 'cancelled', null, null)
    from yoke_private.live_turns t where t.monologue_id = v_join.monologue_id;
  end loop;
end $$;
--! EndIncluded agents/stint_set_state.sql
--! Included agents/agent_create.sql
create or replace function yoke.agent_create(tenant_id text, name text, config jsonb default null)
returns setof yoke.actors rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  config := case when config <> 'null' then yoke_private.check_object('config', config) end;
  with instance as (
    insert into yoke.actor_instances as i (tenant_id, actor_id, name, config)
    values (
      yoke_private.check_name('tenant_id', tenant_id), yoke_private.new_id(), yoke_private.check_name('name', name),
      config
    )
    on conflict do nothing returning i.id, i.actor_id
  )
  insert into yoke.actors (id, tenant_id, is_agent, metadata)
  select i.actor_id, tenant_id, true, jsonb_build_object('name', name, 'actorInstanceId', i.id) from instance i;
  if not found and config is not null then
    update yoke.actor_instances i set config = config, version = i.version + 1
    where i.name = name and i.tenant_id = tenant_id and i.config is distinct from config;
  end if;
  return query select * from yoke.actors a
    where a.id = (select i.actor_id from yoke.actor_instances i where i.name = name and i.tenant_id = tenant_id);
end $$;

comment on function yoke.agent_create is
  'Creates the tenant''s agent of this name, or returns it. A config replaces the stored one, and null keeps it.';
call yoke_private.allow('app', 'yoke.agent_create');
call yoke_private.pin_plans('yoke.agent_create');
--! EndIncluded agents/agent_create.sql
--! Included agents/agent_pause.sql
create or replace function yoke.agent_pause(tenant_id text, conversation_id uuid, actor_id uuid) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.stint_set_state(yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id), 'paused')
$$;

comment on function yoke.agent_pause is
  'Hands a forum to people: the agent''s turn is cancelled, and it reads along in silence until agent_resume.';
call yoke_private.allow('app', 'yoke.agent_pause');
--! EndIncluded agents/agent_pause.sql
--! Included agents/gate_monologue_post.sql
-- Decides what a post made straight to a monologue means to its agent.
create or replace function yoke_private.gate_monologue_post(
  p_new yoke_private.new_message, p_join_id uuid, p_author_actor_id uuid
)
returns yoke_private.new_message
language plpgsql stable as $$
declare
  v_join yoke_private.joins;
  v_author yoke.actors;
begin
  select * into v_join from yoke_private.joins j where j.id = p_join_id;
  if v_join.monologue_id <> p_new.conversation_id then
    raise exception 'monologue % has been compacted: post to % instead', p_new.conversation_id, v_join.monologue_id
      using errcode = 'YK409';
  end if;
  if p_author_actor_id = v_join.actor_id then
    return p_new;
  end if;
  select * into v_author from yoke.actors a where a.id = p_author_actor_id;
  p_new.trace := jsonb_strip_nulls(yoke_private.speaker(v_author) || jsonb_build_object('actorId', v_author.id));
  p_new.gate := case
    when p_new.body #> '{meta,guardianInject}' = 'true' then 'guidance'
    when p_new.type <> 'message' or yoke_private.portable_parts(p_new.body, true) is null then 'context'
    when v_join.state <> 'active' then v_join.state
    else 'answer'
  end;
  return p_new;
end $$;
--! EndIncluded agents/gate_monologue_post.sql
--! Included agents/join_branch.sql
-- Gives each agent of a locked forum a monologue for this branch, so that timelines never see each other.
create or replace function yoke_private.join_branch(p_forum_id uuid, p_branch_id uuid) returns void
language plpgsql as $$
begin
  perform yoke_private.join_open(
    (select p from yoke.participants p where p.id = j.forum_participant_id), p_branch_id, j.state
  )
  from yoke_private.joins j
  where coalesce(j.branch_id, j.forum_id) = p_forum_id and j.state <> 'left' and not exists (
    select from yoke_private.joins b
    where coalesce(b.branch_id, b.forum_id) = p_branch_id and b.forum_participant_id = j.forum_participant_id
  );
end $$;
--! EndIncluded agents/join_branch.sql
--! Included agents/join_open.sql
-- Joins an agent's stint to one timeline of its forum, which is locked. What was said there before becomes context.
create or replace function yoke_private.join_open(p_stint yoke.participants, p_branch_id uuid, p_state text)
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

  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, gate)
  select 'ingestion', v_join.tenant_id, v_join.id, m.id, 'history'
  from yoke_private.timeline_last(v_join.forum_id, p_branch_id, null, 1000) m order by m.seq;
  if found then
    perform yoke_private.wake('ingestion');
  end if;
  return v_join;
end $$;
--! EndIncluded agents/join_open.sql
--! Included agents/monologue_open.sql
-- Gives a join a new, empty monologue with the agent in it, and returns the join pointing there.
create or replace function yoke_private.monologue_open(p_join yoke_private.joins) returns yoke_private.joins
language plpgsql as $$
begin
  insert into yoke.conversations (tenant_id, join_id, generation, metadata) values (
    p_join.tenant_id, p_join.id,
    coalesce((select c.generation + 1 from yoke.conversations c where c.id = p_join.monologue_id), 0),
    jsonb_build_object('forumId', p_join.forum_id)
  )
  returning id into p_join.monologue_id;
  insert into yoke.participants (tenant_id, conversation_id, actor_id)
  values (p_join.tenant_id, p_join.monologue_id, p_join.actor_id)
  returning id into p_join.monologue_participant_id;
  return p_join;
end $$;
--! EndIncluded agents/monologue_open.sql
--! Included agents/agent_list.sql
create or replace function yoke.agent_list(tenant_id text, after_id uuid default null, max_rows integer default 100)
returns setof yoke.actor_instances
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query select * from yoke.actor_instances i
    where i.tenant_id = tenant_id and i.id > yoke_private.page_after(after_id)
    order by i.id limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.agent_list is
  'A page of a tenant''s agents with their stored configs, oldest first.';
call yoke_private.allow('app', 'yoke.agent_list');
call yoke_private.pin_plans('yoke.agent_list');
--! EndIncluded agents/agent_list.sql
--! Included agents/agent_list_monologues.sql
create or replace function yoke.agent_list_monologues(
  tenant_id text, conversation_id uuid, before_id uuid default null, max_rows integer default 100
) returns setof yoke.monologues
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.find_conversation(tenant_id, conversation_id);
  -- `offset 0` finds the forum's few monologues first, where the order would walk every conversation by id.
  return query select * from (select * from yoke.monologues m where m.conversation_id = conversation_id offset 0) m
    where m.id < yoke_private.page_before(before_id) order by m.id desc limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.agent_list_monologues is
  'A page of a forum''s monologues, newest first.';
call yoke_private.allow('app', 'yoke.agent_list_monologues');
call yoke_private.pin_plans('yoke.agent_list_monologues');
--! EndIncluded agents/agent_list_monologues.sql

--! Included bridges/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.bridge_threads',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.bridge_messages',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.bridge_users', p_position => 850,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.early_events', p_position => 850,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);
--! EndIncluded bridges/table_rules.sql
--! Included bridges/bridge_hold.sql
-- Keeps an event until what it depends on arrives. One with text is kept no longer than a platform's quick retries
-- last.
create or replace function yoke_private.bridge_hold(p_tenant_id text, p_bridge text, p_event jsonb) returns void
language sql as $$
  insert into yoke_private.early_events (tenant_id, bridge, external_id, thread, event, expires_at) values (
    p_tenant_id, p_bridge, p_event ->> 'id',
    case when p_event ->> 'kind' = 'message' then p_event ->> 'thread' end, p_event,
    yoke_private.now() + case p_event ->> 'kind' when 'deletion' then interval '2 days' else interval '10 minutes' end
  )
$$;
--! EndIncluded bridges/bridge_hold.sql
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
--! EndIncluded bridges/bridge_receive.sql
--! Included bridges/bridge_speaker.sql
-- The stint of a platform's user in a forum. The actor and the stint are made when first needed.
create or replace function yoke_private.bridge_speaker(p_tenant_id text, p_bridge text, p_forum_id uuid, p_event jsonb)
returns uuid
language plpgsql as $$
declare
  v_user text := yoke_private.check_name('event.user', p_event ->> 'user');
  v_named jsonb := jsonb_strip_nulls(jsonb_build_object('name', p_event ->> 'userName'));
  v_actor_id uuid := yoke_private.new_id();
begin
  insert into yoke_private.bridge_users values (p_tenant_id, p_bridge, v_user, v_actor_id) on conflict do nothing;
  if found then
    insert into yoke.actors (id, tenant_id, metadata)
    values (v_actor_id, p_tenant_id, jsonb_build_object('bridge', p_bridge, 'user', v_user) || v_named);
  else
    select u.actor_id into v_actor_id from yoke_private.bridge_users u
    where u.external_id = v_user and u.bridge = p_bridge and u.tenant_id = p_tenant_id;
    update yoke.actors a set metadata = a.metadata || v_named where a.id = v_actor_id and not a.metadata @> v_named;
  end if;
  return (yoke.conversation_add_participant(p_tenant_id, p_forum_id, v_actor_id)).id;
end $$;
--! EndIncluded bridges/bridge_speaker.sql
--! Included bridges/bridge_take_change.sql
-- Applies an edit, a deletion or a reaction to the message that it names.
create or replace function yoke_private.bridge_take_change(p_tenant_id text, p_bridge text, p_event jsonb) returns void
language plpgsql as $$
declare
  v_kind text := p_event ->> 'kind';
  v_target yoke.messages;
  v_actor_id uuid;
begin
  select * into v_target from yoke.messages m
  where m.id = (yoke.bridge_lookup(p_tenant_id, p_bridge, null, p_event ->> 'id')).message_id;
  if not found then
    if v_kind = 'deletion' then
      delete from yoke_private.early_events e
      where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id;
    end if;
    if v_kind = 'deletion' or not exists (
      select from yoke_private.early_events e
      where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id
        and e.event ->> 'kind' = 'deletion'
    ) then
      perform yoke_private.bridge_hold(p_tenant_id, p_bridge, p_event);
    end if;
    return;
  elsif v_kind = 'deletion' then
    perform yoke_private.erase(p_tenant_id, array[v_target.id]);
    return;
  end if;

  perform yoke_private.lock_conversation(p_tenant_id, v_target.conversation_id);
  -- A message's text has one clock, and each user's reaction of each name has its own.
  insert into yoke_private.bridge_messages as b (tenant_id, bridge, external_id, message_id, changed_at)
  select p_tenant_id, p_bridge,
    case v_kind
      when 'edit' then p_event ->> 'id'
      else jsonb_build_array(p_event -> 'id', p_event -> 'user', p_event -> 'name')::text
    end,
    m.id, (p_event ->> 'at')::numeric
  from yoke.messages m where m.id = v_target.id and m.erased_at is null
  on conflict (external_id, bridge, tenant_id) do update set changed_at = excluded.changed_at
    where b.changed_at < excluded.changed_at;
  if not found then
    return;
  end if;
  v_actor_id := yoke_private.actor_of(v_target.author_participant_id);
  perform yoke.conversation_post_message(
    p_tenant_id, v_target.conversation_id,
    case v_kind
      when 'edit' then (
        select p.id from yoke.conversation_add_participant(p_tenant_id, v_target.conversation_id, v_actor_id) p
      )
      else yoke_private.bridge_speaker(p_tenant_id, p_bridge, v_target.conversation_id, p_event)
    end,
    case v_kind
      when 'edit' then jsonb_build_object('parts', p_event -> 'parts')
      else yoke_private.text_body(
        format(case when p_event -> 'removed' = 'true' then '(removed %s)' else '%s' end, p_event ->> 'name')
      )
    end,
    v_kind, jsonb_build_array(jsonb_build_object('relationType', v_kind, 'targetMessageId', v_target.id))
  );
end $$;
--! EndIncluded bridges/bridge_take_change.sql
--! Included bridges/bridge_take_earlier.sql
-- Stores a message of a new thread's history. One that another forum already holds, like the root of a thread in a
-- direct conversation, is mirrored, so that deleting it erases both.
create or replace function yoke_private.bridge_take_earlier(
  p_tenant_id text, p_bridge text, p_forum_id uuid, p_event jsonb
) returns void
language plpgsql as $$
declare
  v_known yoke.messages;
begin
  select * into v_known from yoke.messages m
  where m.id = (yoke.bridge_lookup(p_tenant_id, p_bridge, null, p_event ->> 'id')).message_id;
  if not found then
    perform yoke.bridge_receive(p_tenant_id, p_bridge, p_event);
  elsif v_known.conversation_id <> p_forum_id and v_known.erased_at is null then
    perform yoke.conversation_post_message(
      p_tenant_id, p_forum_id, yoke_private.bridge_speaker(p_tenant_id, p_bridge, p_forum_id, p_event),
      jsonb_build_object('parts', p_event -> 'parts'),
      relations => jsonb_build_array(jsonb_build_object('relationType', 'mirror', 'targetMessageId', v_known.id))
    );
  end if;
end $$;
--! EndIncluded bridges/bridge_take_earlier.sql
--! Included bridges/bridge_take_message.sql
-- Posts a platform's message to its thread's forum, opening that if it names an agent. Returns the events that waited
-- for it.
create or replace function yoke_private.bridge_take_message(p_tenant_id text, p_bridge text, p_event jsonb)
returns jsonb[]
language plpgsql as $$
declare
  v_thread text := p_event ->> 'thread';
  v_known record := yoke.bridge_lookup(p_tenant_id, p_bridge, v_thread, p_event ->> 'id');
  v_forum_id uuid := v_known.conversation_id;
  v_waiting jsonb[];
begin
  if v_known.message_id is not null or exists (
    select from yoke_private.early_events e
    where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id
      and e.event ->> 'kind' = 'deletion'
  ) then
    perform yoke_private.blobs_release(array(
      select b.id from yoke.blobs b where b.tenant_id = p_tenant_id
        and b.id = any (array(
          select yoke_private.to_uuid(part ->> 'blobId') from jsonb_array_elements(p_event -> 'parts') part
        ))
    ));
    return '{}';
  elsif v_forum_id is null and p_event ->> 'agent' is null then
    perform yoke_private.bridge_hold(p_tenant_id, p_bridge, p_event);
    return '{}';
  elsif v_forum_id is null then
    v_forum_id := (
      yoke.conversation_create(p_tenant_id, jsonb_build_object('bridge', p_bridge, 'thread', v_thread))
    ).id;
    insert into yoke_private.bridge_threads values (p_tenant_id, p_bridge, v_thread, v_forum_id);
    perform yoke_private.bridge_take_earlier(
      p_tenant_id, p_bridge, v_forum_id, earlier || jsonb_build_object('kind', 'message', 'thread', v_thread)
    )
    from jsonb_array_elements(
      yoke_private.check_type('event.history', coalesce(p_event -> 'history', '[]'), 'array')
    ) earlier;
    perform yoke.conversation_add_participant(
      p_tenant_id, v_forum_id, (yoke.agent_create(p_tenant_id, p_event ->> 'agent')).id, '{"respond": "always"}'
    );
  end if;

  insert into yoke_private.bridge_messages (tenant_id, bridge, external_id, message_id, changed_at)
  select p_tenant_id, p_bridge, p_event ->> 'id', m.id, (p_event ->> 'at')::numeric
  from yoke.conversation_post_message(
    p_tenant_id, v_forum_id, yoke_private.bridge_speaker(p_tenant_id, p_bridge, v_forum_id, p_event),
    jsonb_build_object('parts', p_event -> 'parts')
  ) m;

  with released as (
    delete from yoke_private.early_events e
    where e.bridge = p_bridge and e.tenant_id = p_tenant_id and e.id = any (array(
      select e.id from yoke_private.early_events e where e.external_id = p_event ->> 'id'
      union all
      select e.id from yoke_private.early_events e where e.thread = v_thread and v_known.conversation_id is null
    ))
    returning e.event, (e.event ->> 'at')::numeric as at
  )
  -- What was said before the agent was called was not said to it.
  select array_agg(r.event order by r.at) into v_waiting from released r where r.at > (p_event ->> 'at')::numeric;
  return coalesce(v_waiting, '{}');
end $$;
--! EndIncluded bridges/bridge_take_message.sql

--! Included checks/check_time_zone.sql
-- Only a zone's name will do: PostgreSQL reads UTC+2 as two hours behind, and CET as having no summer time.
create or replace function yoke_private.check_time_zone(p_time_zone text) returns text
language plpgsql stable as $$
begin
  if yoke_private.check_name('time_zone', p_time_zone) !~* '^(UTC|GMT|Etc/GMT[+-][0-9]{1,2}|[a-z]+(/[a-z_-]+)+)$' then
    raise invalid_parameter_value;
  end if;
  perform yoke_private.now() at time zone p_time_zone;
  return p_time_zone;
exception when invalid_parameter_value then
  raise exception 'time_zone must be UTC or a name such as Europe/Paris, not "%"', p_time_zone using errcode = 'YK400';
end $$;
--! EndIncluded checks/check_time_zone.sql
--! Included checks/normalise_body.sql
-- Keeps the parts and the known meta keys, fills in defaults, and refuses anything malformed.
create or replace function yoke_private.normalise_body(p_body jsonb) returns jsonb
language plpgsql immutable as $$
declare
  v_given jsonb := yoke_private.check_type('body.parts', yoke_private.check_object('body', p_body) -> 'parts', 'array');
  v_count integer := jsonb_array_length(v_given);
  v_parts jsonb[];
  v_meta jsonb;
  v_key text;
begin
  if v_count = 0 then
    raise exception 'body.parts must hold at least one part' using errcode = 'YK400';
  elsif v_count > 256 then
    raise exception 'body.parts holds % parts; the limit is 256', v_count using errcode = 'YK413';
  end if;
  for i in 0 .. v_count - 1 loop
    v_parts[i + 1] := yoke_private.normalise_part('body.parts[' || i::text || ']', v_given -> i);
  end loop;
  if not p_body ? 'meta' then
    return jsonb_build_object('parts', v_parts);
  end if;

  v_given := yoke_private.check_type('body.meta', p_body -> 'meta', 'object');
  if v_given ? 'clientMsgId' then
    v_meta['clientMsgId'] := yoke_private.name_field('body.meta', v_given, 'clientMsgId');
  end if;
  foreach v_key in array array[
    'sourceConversationId', 'sourceMessageId', 'sourceActorId', 'followUp', 'guardianInject'
  ] loop
    if v_given ? v_key then
      v_meta[v_key] := yoke_private.check_type(
        'body.meta.' || v_key, v_given -> v_key, case when v_key ^@ 'source' then 'string' else 'boolean' end
      );
    end if;
  end loop;
  return jsonb_build_object('parts', v_parts)
    || case when v_meta is null then '{}' else jsonb_build_object('meta', v_meta) end;
end $$;
--! EndIncluded checks/normalise_body.sql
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

--! Included usage/table_rules.sql
-- Both go after the agents: see yoke_private.apply_usage. Neither holds anything that was said.
call yoke_private.declare_table(
  'yoke_private.usage', p_position => 850,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.usage_days', p_position => 850,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);
--! EndIncluded usage/table_rules.sql
--! Included usage/changes.sql
create type yoke_private.usage_change as (
  "turnId" uuid, fence integer, ordinal integer, "actorId" uuid, "conversationId" uuid, "requesterActorId" uuid,
  model text, purpose text, "inputTokens" integer, "cacheReadTokens" integer, "cacheWriteTokens" integer,
  "outputTokens" integer, "reasoningTokens" integer, cost numeric
);
--! EndIncluded usage/changes.sql
--! Included usage/today.sql
create or replace function yoke_private.today() returns date
language sql stable
return (yoke_private.now() at time zone 'UTC')::date;
--! EndIncluded usage/today.sql
--! Included usage/usage.sql
create or replace view yoke.usage as
select u.id, u.tenant_id, u.conversation_id, u.turn_id, u.agent, u.requester_actor_id, u.model, u.purpose,
  u.input_tokens, u.cache_read_tokens, u.cache_write_tokens, u.output_tokens, u.reasoning_tokens, u.cost, u.created_at
from yoke_private.usage u;

comment on view yoke.usage is
  'Each model call that reported tokens, whether or not its answer was kept. Rows outlive their conversation, and go '
  'with their tenant.';
comment on column yoke.usage.conversation_id is 'The forum.';
comment on column yoke.usage.model is 'Null for a turn of 0.1.0, which has one row for all its calls.';
comment on column yoke.usage.purpose is 'step, summary, tool (a tool''s llm.infer) or probe.';
comment on column yoke.usage.input_tokens is 'Includes those read from and written to the cache.';
comment on column yoke.usage.output_tokens is 'Includes the reasoning.';
comment on column yoke.usage.cost is 'In US dollars. Null when the model has no price.';
call yoke_private.allow('app', 'yoke.usage');
--! EndIncluded usage/usage.sql
--! Included usage/usage_days_add.sql
-- Adds calls to their days, in one order, since every worker that runs an agent updates the same row.
create or replace function yoke_private.usage_days_add(p_calls yoke_private.usage[]) returns void
language plpgsql as $$
begin
  insert into yoke_private.usage_days as d (
    tenant_id, day, agent, model, calls, unpriced_calls,
    input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost
  )
  select u.tenant_id, (u.created_at at time zone 'UTC')::date, u.agent, coalesce(u.model, ''),
    count(*), count(*) - count(u.cost), sum(u.input_tokens), sum(u.cache_read_tokens), sum(u.cache_write_tokens),
    sum(u.output_tokens), sum(u.reasoning_tokens), coalesce(sum(u.cost), 0)
  from unnest(p_calls) u group by 1, 2, 3, 4 order by 1, 2, 3, 4
  on conflict (tenant_id, day, agent, model) do update set
    calls = d.calls + excluded.calls,
    unpriced_calls = d.unpriced_calls + excluded.unpriced_calls,
    input_tokens = d.input_tokens + excluded.input_tokens,
    cache_read_tokens = d.cache_read_tokens + excluded.cache_read_tokens,
    cache_write_tokens = d.cache_write_tokens + excluded.cache_write_tokens,
    output_tokens = d.output_tokens + excluded.output_tokens,
    reasoning_tokens = d.reasoning_tokens + excluded.reasoning_tokens,
    cost = d.cost + excluded.cost;
end $$;
--! EndIncluded usage/usage_days_add.sql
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
      input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost
    )
    select c."turnId", c.fence, c.ordinal, c."conversationId", c."requesterActorId", agent.tenant_id, agent.name,
      left(c.model, 255), c.purpose, c."inputTokens", c."cacheReadTokens", c."cacheWriteTokens", c."outputTokens",
      c."reasoningTokens", trim_scale(round(c.cost, 10))
    from jsonb_populate_recordset(null::yoke_private.usage_change, p_changes) c, lateral (
      -- tenant_delete takes the agents before the usage, so with this lock it either sees these rows or prevents them.
      select i.tenant_id, i.name from yoke.actor_instances i where i.actor_id = c."actorId" for key share skip locked
    ) agent
    on conflict do nothing
    returning u
  )
  select array_agg(s.u) into v_calls from stored s;
  perform yoke_private.usage_days_add(v_calls);
end $$;
--! EndIncluded usage/apply_usage.sql
--! Included usage/usage_today.sql
-- What an agent, and all of its tenant's agents together, have used since midnight UTC.
create or replace function yoke_private.usage_today(
  p_tenant_id text, p_agent text, out agent_tokens bigint, out agent_cost numeric, out tenant_cost numeric
)
language plpgsql stable as $$
begin
  select sum(d.input_tokens + d.output_tokens) filter (where d.agent = p_agent),
    sum(d.cost) filter (where d.agent = p_agent), sum(d.cost)
  into agent_tokens, agent_cost, tenant_cost
  from yoke_private.usage_days d where d.tenant_id = p_tenant_id and d.day = yoke_private.today();
end $$;

call yoke_private.pin_plans('yoke_private.usage_today');
--! EndIncluded usage/usage_today.sql
--! Included usage/usage_by_day.sql
create or replace function yoke.usage_by_day(
  tenant_id text, first_day date default null, last_day date default null, agent_name text default null
) returns table (
  day date, agent text, model text, calls bigint, unpriced_calls bigint, input_tokens bigint, cache_read_tokens bigint,
  cache_write_tokens bigint, output_tokens bigint, reasoning_tokens bigint, cost numeric
)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_name('tenant_id', tenant_id);
  last_day := coalesce(last_day, yoke_private.today());
  first_day := coalesce(first_day, last_day - 29);
  if not (isfinite(first_day) and isfinite(last_day)) or first_day > last_day then
    raise exception 'first_day (%) must be a date no later than last_day (%)', first_day, last_day
      using errcode = 'YK400';
  elsif last_day - first_day >= 366 then
    raise exception 'the range has % days; the limit is 366', last_day - first_day + 1 using errcode = 'YK400';
  end if;
  return query
    select d.day, d.agent, nullif(d.model, ''), d.calls, d.unpriced_calls, d.input_tokens, d.cache_read_tokens,
      d.cache_write_tokens, d.output_tokens, d.reasoning_tokens,
      case when d.calls > d.unpriced_calls then trim_scale(d.cost) end
    from yoke_private.usage_days d
    where d.tenant_id = tenant_id and d.day between first_day and last_day and d.agent = coalesce(agent_name, d.agent)
    order by d.day, d.agent, d.model;
end $$;

comment on function yoke.usage_by_day is
  'A tenant''s usage for each day (UTC), agent and model: the last 30 days by default, and at most 366. cost is in US '
  'dollars and leaves out the unpriced_calls; it is null if no call had a price.';
call yoke_private.allow('app', 'yoke.usage_by_day');
call yoke_private.pin_plans('yoke.usage_by_day');
--! EndIncluded usage/usage_by_day.sql

--! Included turns/changes.sql
-- A kind of change is a type KIND_change, which says what a worker sends, and a function apply_KIND, which stores a
-- list of them. Any folder can add one. These are the core's.
create type yoke_private.step_change as ("turnId" uuid, number integer, body jsonb, calls jsonb, trace jsonb);
create type yoke_private.failure_change as ("turnId" uuid, error text, notice text);
create type yoke_private.release_change as ("turnId" uuid, "delayMs" float8, error text);
--! EndIncluded turns/changes.sql
--! Included turns/asker.sql
-- The person behind a monologue's input, or null for the system or an agent. It reads only what Yoke itself wrote:
-- the trace, and the meta of a copy, which ingestion builds afresh. So no text or meta in a post can change it.
create or replace function yoke_private.asker(p_body jsonb, p_trace jsonb) returns uuid
language sql immutable
return case
  when p_trace ? 'note' then p_trace ->> 'requesterId'
  when not p_trace ? 'authorKind' then coalesce(p_trace ->> 'actorId', p_body #>> '{meta,sourceActorId}')
end::uuid;
--! EndIncluded turns/asker.sql
--! Included turns/identity.sql
-- A conversation or a person, as tools and models are told of them.
create or replace function yoke_private.identity(p_id uuid, p_key text, p_metadata jsonb) returns json
language sql stable
return json_build_object('id', p_id, 'key', p_key, 'metadata', p_metadata);
--! EndIncluded turns/identity.sql
--! Included turns/live_turn_by_id.sql
-- See yoke_private.join_by_id.
create or replace function yoke_private.live_turn_by_id(p_id uuid) returns setof yoke_private.live_turns
language sql stable rows 1 as $$
  select * from yoke_private.live_turns t where t.id = p_id limit 1
$$;
--! EndIncluded turns/live_turn_by_id.sql
--! Included turns/definition_version.sql
-- Rises whenever an agent's stored config or any of the database's tools changes.
create or replace function yoke_private.definition_version(p_actor_id uuid) returns table (version integer)
language sql stable rows 1 as $$
  select (select i.version from yoke.actor_instances i where i.actor_id = p_actor_id)
    + (select s.tools_version from yoke_private.settings s)
$$;
--! EndIncluded turns/definition_version.sql
--! Included turns/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.live_turns', p_position => 200,
  p_on_erase => $$
    -- A turn cannot go on without its calls, or with nothing left to answer.
    perform yoke_private.turn_stop(t, 'cancelled', null, null) from yoke_private.live_turns t
    where t.id = any (scope.turn_ids) and (
      exists (
        select from yoke_private.tool_calls c
        where c.turn_id = t.id and c.status <> 'done' and c.message_id = any (scope.message_ids)
      )
      or not yoke_private.turn_has_input(t.id, t.monologue_id)
    );
    -- A provider's error can quote the input.
    update yoke_private.live_turns t set error = '(erased)' where t.id = any (scope.turn_ids) and t.error is not null;
  $$,
  p_on_forum_delete => $$
    delete from yoke_private.live_turns t where t.monologue_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.ended_turns', p_position => 210,
  p_on_erase => $$
    update yoke_private.ended_turns t set error = '(erased)' where t.id = any (scope.turn_ids) and t.error is not null;
  $$,
  p_on_forum_delete => $$
    delete from yoke_private.ended_turns t where t.join_id = any (scope.join_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);
--! EndIncluded turns/table_rules.sql
--! Included turns/awaiting_input.sql
-- Input that calls for an answer and that no turn has taken yet. monologue_id is spelled as in the index of such
-- rows, which leaves the planner no way to walk a whole monologue instead.
create or replace view yoke_private.awaiting_input as
select m.id, coalesce(m.turn_id, m.conversation_id) as monologue_id, m.turn_id, m.gate, m.trace,
  yoke_private.asker(m.body, m.trace) as asker_id
from yoke.messages m
where m.gate = 'answer' and m.turn_id is null;
--! EndIncluded turns/awaiting_input.sql
--! Included turns/turns.sql
-- The union has no join or filter inside it, so that `order by id` can merge the two tables' indexes and need no sort.
-- The tokens are subqueries, which cost nothing unless they are selected.
create or replace view yoke.turns as
select t.id, t.tenant_id, j.forum_id as conversation_id, j.branch_id, j.actor_id, t.status, t.steps,
  (select coalesce(sum(u.input_tokens), 0)::bigint from yoke_private.usage u where u.turn_id = t.id) as input_tokens,
  (select coalesce(sum(u.output_tokens), 0)::bigint from yoke_private.usage u where u.turn_id = t.id) as output_tokens,
  t.error, t.created_at, t.started_at, t.finished_at, t.requester_actor_id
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
  'queued, running, waiting (for an approval or an external tool), done, failed or cancelled.';
comment on column yoke.turns.input_tokens is 'The sum of the turn''s rows in yoke.usage, as is output_tokens.';
comment on column yoke.turns.error is 'Why the turn failed, or why it is queued again.';
comment on column yoke.turns.requester_actor_id is
  'The person who wrote all the input that the turn answers. Null if there is no one such person.';
call yoke_private.allow('app', 'yoke.turns');
--! EndIncluded turns/turns.sql
--! Included turns/monologue_entry.sql
create or replace function yoke_private.monologue_entry(p_message yoke.messages, p_agent_participant_id uuid)
returns json
language sql stable
return json_build_object(
  'seq', p_message.seq, 'type', p_message.type, 'body', p_message.body, 'turnId', p_message.turn_id,
  'byAgent', p_message.author_participant_id is not distinct from p_agent_participant_id,
  'trace', coalesce(p_message.trace, '{}')
);
--! EndIncluded turns/monologue_entry.sql
--! Included turns/monologue_page.sql
-- The first entries of a range, up to about 2 MB of them. With p_summarised, only those of a compacted monologue that
-- went into its successor's summary, rather than being carried over.
create or replace function yoke_private.monologue_page(
  p_monologue_id uuid, p_actor_id uuid, p_after_seq integer, p_last_seq integer, p_summarised boolean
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
    exit when v_bytes > 2000000;
  end loop;
  return '[' || array_to_string(v_entries, ',') || ']';
end $$;
--! EndIncluded turns/monologue_page.sql
--! Included turns/monologues_read.sql
-- One row for each read, {monologueId, actorId, afterSeq, lastSeq}, holding the first page of that range as JSON.
create or replace function yoke_private.monologues_read(p_reads jsonb) returns table (entries text)
language plpgsql stable as $$
begin
  return query
    select yoke_private.monologue_page(r.monologue_id, r.actor_id, r.after_seq, r.last_seq, p_summarised => false)::text
    from rows from (
      jsonb_to_recordset(p_reads) as ("monologueId" uuid, "actorId" uuid, "afterSeq" integer, "lastSeq" integer)
    ) with ordinality r (monologue_id, actor_id, after_seq, last_seq, position)
    order by r.position;
end $$;

call yoke_private.pin_plans('yoke_private.monologues_read');
--! EndIncluded turns/monologues_read.sql
--! Included turns/messages_mark.sql
-- Adds to the trace of monologue messages, and has workers read those monologues again.
-- The current monologue is locked.
create or replace function yoke_private.messages_mark(p_message_ids uuid[], p_mark jsonb) returns void
language plpgsql as $$
begin
  with marked as (
    update yoke.messages m set trace = coalesce(m.trace, '{}') || p_mark where m.id = any (p_message_ids)
    returning m.conversation_id
  )
  update yoke.conversations c set erasures = c.erasures + 1
  where c.id = any (array(select conversation_id from marked));
end $$;
--! EndIncluded turns/messages_mark.sql
--! Included turns/apply.sql
-- Finds a kind's function by its name, so that adding a kind edits no list.
create or replace function yoke_private.apply(p_kind text, p_items jsonb) returns void
language plpgsql strict as $$
begin
  execute format('select yoke_private.%I($1)', 'apply_' || p_kind) using p_items;
end $$;
--! EndIncluded turns/apply.sql
--! Included turns/apply_step.sql
-- Stores model steps. One without calls ends its turn. One that is sent again, because the answer to its commit was
-- lost, is known by its number and stored once.
create or replace function yoke_private.apply_step(p_changes jsonb) returns void
language plpgsql as $$
declare
  v_steps yoke_private.step_change[];
  v_turn_ids uuid[];
  v_new_messages yoke_private.new_message[];
  v_messages yoke.messages[];
  v_final uuid[];
begin
  select array_agg(s), array_agg(s."turnId") into v_steps, v_turn_ids
  from jsonb_populate_recordset(null::yoke_private.step_change, p_changes) s;

  with counted as (
    update yoke_private.live_turns t set
      steps = t.steps + 1, failures = 0, error = null,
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
    coalesce(array_agg(t.id) filter (where t.open_calls = 0), '{}')
  into v_new_messages, v_final
  from counted t, yoke_private.join_by_id(t.join_id) j;

  v_messages := yoke_private.append(v_new_messages);
  if v_final <> '{}' then
    perform yoke_private.turns_end(v_final, 'done', null);
  end if;
  if cardinality(v_final) < cardinality(v_turn_ids) then
    perform yoke_private.calls_open(m, v_steps[array_position(v_turn_ids, m.turn_id)].calls)
    from unnest(v_messages) m where m.turn_id <> all (v_final);
  end if;
end $$;
--! EndIncluded turns/apply_step.sql
--! Included turns/apply_failure.sql
-- Fails turns, each with its cause and the notice for its forum.
create or replace function yoke_private.apply_failure(p_changes jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.turn_stop(t, 'failed', c.error, c.notice)
  from jsonb_populate_recordset(null::yoke_private.failure_change, p_changes) c,
    yoke_private.live_turn_by_id(c."turnId") t;
end $$;
--! EndIncluded turns/apply_failure.sql
--! Included turns/apply_release.sql
-- Hands turns back to the queue. With an error, the step counts as tried.
create or replace function yoke_private.apply_release(p_changes jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.turn_release(t.id, 'queued', c."delayMs" * interval '1 millisecond', c.error)
  from jsonb_populate_recordset(null::yoke_private.release_change, p_changes) c,
    yoke_private.live_turn_by_id(c."turnId") t;
end $$;
--! EndIncluded turns/apply_release.sql
--! Included turns/chore_request.sql
-- Has a chore done in a locked monologue before its live turn's next step, or else by a turn that does nothing more.
create or replace function yoke_private.chore_request(p_monologue_id uuid, p_chore text) returns void
language plpgsql as $$
declare
  v_is_new boolean := exists (select from yoke_private.turns_start(array[p_monologue_id], null));
begin
  update yoke_private.live_turns t set
    chores = array_remove(t.chores, p_chore) || p_chore, only_chores = t.only_chores or v_is_new
  where t.monologue_id = p_monologue_id;
end $$;
--! EndIncluded turns/chore_request.sql
--! Included turns/chore_finish.sql
-- Takes a chore off a turn whose monologue is locked, and ends the turn if it has nothing else to do.
create or replace function yoke_private.chore_finish(p_turn_id uuid, p_chore text) returns void
language plpgsql as $$
declare
  v_is_over boolean;
begin
  update yoke_private.live_turns t set chores = array_remove(t.chores, p_chore) where t.id = p_turn_id
  returning t.only_chores and t.chores = '{}' into v_is_over;
  if v_is_over then
    perform yoke_private.turns_end(array[p_turn_id], 'done', null);
  end if;
end $$;
--! EndIncluded turns/chore_finish.sql
--! Included turns/tenants_waiting.sql
-- The tenants with a turn for a worker of this profile to run, going round from just after p_after.
create or replace function yoke_private.tenants_waiting(p_after text, p_max integer, p_now timestamptz, p_profile text)
returns text[]
language plpgsql stable as $$
declare
  v_tenants text[] := '{}';
  v_next text := p_after;
  v_wrapped boolean := p_after = '';
begin
  while cardinality(v_tenants) < p_max loop
    select t.tenant_id into v_next from yoke_private.live_turns t
    where t.status = 'queued' and t.tenant_id > v_next and t.run_at <= p_now
      and yoke_private.is_open_to(t.id, t.fence, p_profile)
    order by t.tenant_id, t.run_at limit 1;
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
--! EndIncluded turns/tenants_waiting.sql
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
--! EndIncluded turns/turn_cancel.sql
--! Included turns/turn_for_message.sql
create or replace function yoke.turn_for_message(tenant_id text, message_id uuid) returns setof yoke.turns
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_copies uuid[] := yoke_private.message_copies((yoke_private.find_message(tenant_id, message_id)).id);
  v_turn_ids uuid[] := array(select m.turn_id from yoke.messages m where m.id = any (v_copies));
begin
  return query select * from yoke.turns t where t.id = any (v_turn_ids) order by t.id;
end $$;

comment on function yoke.turn_for_message is
  'The turns that took or wrote a message, one for each agent. '
  'There is none until ingestion has run, or if no agent is to answer it.';
call yoke_private.allow('app', 'yoke.turn_for_message');
call yoke_private.pin_plans('yoke.turn_for_message');
--! EndIncluded turns/turn_for_message.sql
--! Included turns/turn_release.sql
-- Takes a turn from its worker, whose writes are refused from now on.
create or replace function yoke_private.turn_release(
  p_turn_id uuid, p_status text, p_delay interval default '0', p_error text default null,
  p_crashed boolean default false
) returns void
language plpgsql as $$
begin
  update yoke_private.live_turns t set
    status = p_status, fence = t.fence + 1, worker_id = null, claimed_at = null,
    -- A turn that only changes hands keeps its place in the queue.
    run_at = case when p_delay > '0' then yoke_private.clock() + p_delay else t.run_at end,
    error = coalesce(left(p_error, 2000), t.error),
    failures = t.failures + (p_error is not null and not p_crashed)::integer,
    crashes = t.crashes + p_crashed::integer
  where t.id = p_turn_id;
  if p_status = 'queued' and p_delay = '0' then
    perform yoke_private.wake('processor');
  end if;
end $$;
--! EndIncluded turns/turn_release.sql
--! Included turns/turn_resume.sql
create or replace function yoke_private.turn_resume(p_turn_id uuid) returns void
language plpgsql as $$
begin
  update yoke_private.live_turns t set status = 'queued', run_at = yoke_private.clock()
  where t.id = p_turn_id and t.status = 'waiting';
  if found then
    perform yoke_private.wake('processor');
  end if;
end $$;
--! EndIncluded turns/turn_resume.sql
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
--! EndIncluded turns/turn_retry.sql
--! Included turns/turn_stop.sql
-- Ends a turn early, as failed or cancelled. Every open call gets a result, so the transcript stays valid.
create or replace function yoke_private.turn_stop(
  p_turn yoke_private.live_turns, p_status text, p_error text, p_notice text
) returns void
language plpgsql as $$
begin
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

  -- 3. Describe them, in the order given.
  return array_to_json(array(
    select state from unnest(p_turn_ids) with ordinality given (id, position), lateral (
      select t.id as "turnId", t.fence, t.tenant_id as "tenantId", j.branch_id as "branchId", j.actor_id as "actorId",
        t.monologue_id as "monologueId", c.last_seq as "lastSeq", c.erasures as "historyVersion",
        t.steps, t.steps_before_retry as "stepsBeforeRetry", t.failures, t.crashes,
        t.chores, t.only_chores as "onlyChores", d.version as "definitionVersion",
        (
          select yoke_private.identity(f.id, f.key, f.metadata) from yoke.conversations f where f.id = j.forum_id
        ) as conversation,
        (
          select yoke_private.identity(a.id, a.key, a.metadata) from yoke.actors a where a.id = t.requester_actor_id
        ) as requester,
        case when t.open_calls > 0 then yoke_private.calls_running(t.id) end as calls,
        -- Usually all that is new to the worker, its last step and what followed, which then needs no second trip.
        (
          select json_agg(yoke_private.monologue_entry(m, j.monologue_participant_id) order by m.seq)
          from yoke.messages m
          where t.open_calls = 0 and m.conversation_id = t.monologue_id and m.seq > c.last_seq - 2
            and pg_column_size(m.body) < 2000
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
-- Gives a worker up to p_max turns, shared evenly among the tenants that have some, oldest first within each.
create or replace function yoke_private.turns_claim(
  p_worker_id uuid, p_profile text, p_max integer, p_after_tenant text, out states json, out more boolean
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_tenants text[] := yoke_private.tenants_waiting(p_after_tenant, p_max, v_now, p_profile);
  v_ids uuid[];
  v_locked uuid[];
begin
  if v_tenants = '{}' then
    select '[]', false into states, more;
    return;
  end if;

  -- 1. Pick turns, and lock their monologues. One that another transaction holds is passed over.
  select array_agg(picked.id order by picked.place), array_agg(picked.monologue_id order by picked.place)
  into v_ids, v_locked from (
    -- A turn that was there at several crashes may be their cause, so a worker runs at most ten such turns
    -- at once, and after a fourth crash only one.
    (
      select t.id, t.monologue_id, 0 as place from yoke_private.live_turns t
      where t.crashes >= 3 and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
        and yoke_private.is_open_to(t.id, t.fence, p_profile)
        and (
          select count(*) = 0 or (count(*) < 10 and greatest(t.crashes, max(s.crashes)) = 3)
          from yoke_private.live_turns s where s.crashes >= 3 and s.worker_id = p_worker_id
        )
        and exists (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked)
      limit 1
    )
    union all
    select share.*, tenant.place from unnest(v_tenants) with ordinality tenant (id, place), lateral (
      select t.id, t.monologue_id
      from (
        -- `offset 0` puts the order before the locks, so that only the turns which are taken get locked.
        select * from yoke_private.live_turns t
        where t.status = 'queued' and t.tenant_id = tenant.id and t.run_at <= v_now and t.crashes < 3
          and yoke_private.is_open_to(t.id, t.fence, p_profile)
        order by t.run_at offset 0
      ) t, lateral (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked) c
      limit ceil(p_max::real / cardinality(v_tenants))
    ) share
    limit p_max
  ) picked;

  -- 2. Take those that are still free, now that the monologues are locked.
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
  more := yoke_private.tenants_waiting('', 1, v_now, p_profile) <> '{}';
end $$;

call yoke_private.pin_plans('yoke_private.turns_claim');
--! EndIncluded turns/turns_claim.sql
--! Included turns/turns_commit.sql
-- Every write that a worker makes to its turns. p_holds lists them as {turnId, fence}. p_changes and p_facts are lists
-- of {kind, items}, to be stored in order. A change is stored only if its fence is still its turn's, and a fact always.
-- A turn in `busy` was locked, and its changes can be sent again. One in neither list is no longer this worker's.
create or replace function yoke_private.turns_commit(
  p_holds jsonb, p_changes jsonb, p_facts jsonb, out states json, out busy uuid[]
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_locked uuid[];
  v_held uuid[];
  v_fences integer[];
  v_items jsonb;
begin
  -- 1. Lock the monologues that nobody else holds.
  v_locked := array(
    select m.id from jsonb_to_recordset(p_holds) h ("turnId" uuid), yoke_private.live_turn_by_id(h."turnId") t,
      lateral (select m.id from yoke.conversations m where m.id = t.monologue_id for no key update skip locked) m
  );

  -- 2. Check the fences, now that they cannot change.
  select
    array_agg(t.id) filter (where t.monologue_id <> all (v_locked)),
    array_agg(t.id) filter (where t.monologue_id = any (v_locked)),
    array_agg(t.fence) filter (where t.monologue_id = any (v_locked))
  into busy, v_held, v_fences
  from jsonb_to_recordset(p_holds) h ("turnId" uuid, fence integer), yoke_private.live_turn_by_id(h."turnId") t
  where t.fence = h.fence;

  -- 3. Store the changes. Usually every hold is good, and none has to be left out.
  for i in 0 .. jsonb_array_length(p_changes) - 1 loop
    v_items := p_changes -> i -> 'items';
    if cardinality(v_held) is distinct from jsonb_array_length(p_holds) then
      select jsonb_agg(c.item order by c.position) into v_items
      from jsonb_array_elements(v_items) with ordinality c (item, position)
      where (c.item -> 'fence')::integer = v_fences[array_position(v_held, (c.item ->> 'turnId')::uuid)];
    end if;
    perform yoke_private.apply(p_changes -> i ->> 'kind', v_items);
  end loop;

  -- 4. Say what comes next for the turns that the worker still holds.
  v_held := array(select t.id from yoke_private.live_turns t where t.id = any (v_held) and t.worker_id is not null);
  states := case when v_held = '{}' then '[]' else yoke_private.turns_advance(v_held) end;

  -- 5. Store the facts. They come last, because they lock rows that all workers share.
  for i in 0 .. jsonb_array_length(p_facts) - 1 loop
    perform yoke_private.apply(p_facts -> i ->> 'kind', p_facts -> i -> 'items');
  end loop;
end $$;

call yoke_private.pin_plans('yoke_private.turns_commit');
--! EndIncluded turns/turns_commit.sql
--! Included turns/turns_end.sql
-- Ends turns whose monologues are locked, and starts the next wherever input or a chore is waiting.
create or replace function yoke_private.turns_end(p_turn_ids uuid[], p_status text, p_error text) returns void
language plpgsql as $$
declare
  v_waiting uuid[];
  v_with_chores yoke_private.live_turns[];
begin
  with ended as (
    delete from yoke_private.live_turns t where t.id = any (p_turn_ids) returning t.*, t as turn
  ), recorded as (
    insert into yoke_private.ended_turns (
      id, tenant_id, join_id, status, fence, steps, error, created_at, started_at, requester_actor_id
    )
    select t.id, t.tenant_id, t.join_id, p_status, t.fence, t.steps, p_error, t.created_at, t.started_at,
      t.requester_actor_id
    from ended t where not t.only_chores or p_status = 'failed'
    returning id, tenant_id, join_id
  ), announced as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, turn_id, turn_status)
    select 'egress', r.tenant_id, r.join_id, r.id, p_status from recorded r
  )
  select
    array_agg(t.monologue_id) filter (
      -- `offset 0` keeps this a probe for each turn, not a hash of all the waiting input.
      where exists (select from yoke_private.awaiting_input i where i.monologue_id = t.monologue_id offset 0)
    ),
    array_agg(t.turn) filter (where t.chores <> '{}' and not t.only_chores)
  into v_waiting, v_with_chores
  from ended t;
  perform yoke_private.wake('egress');

  if v_waiting is not null then
    -- Any one asker will do to start with, since taking the input compares the others with it.
    perform yoke_private.turns_take_input(array_agg(t.id), array_agg(t.monologue_id))
    from yoke_private.turns_start(v_waiting, array(
      select (select i.asker_id from yoke_private.awaiting_input i where i.monologue_id = w.id limit 1)
      from unnest(v_waiting) with ordinality w (id, position) order by w.position
    )) t;
  end if;
  if v_with_chores is not null then
    perform yoke_private.chore_request(t.monologue_id, chore)
    from unnest(v_with_chores) t, yoke_private.join_by_id(t.join_id) j, unnest(t.chores) chore where j.state <> 'left';
  end if;
end $$;
--! EndIncluded turns/turns_end.sql
--! Included turns/turns_start.sql
-- Queues a turn in each of these locked monologues that has none, with the requester at the same position.
create or replace function yoke_private.turns_start(p_monologue_ids uuid[], p_requester_ids uuid[])
returns setof yoke_private.live_turns
language plpgsql as $$
begin
  return query
    insert into yoke_private.live_turns (tenant_id, join_id, monologue_id, requester_actor_id)
    select j.tenant_id, j.id, j.monologue_id, p_requester_ids[array_position(p_monologue_ids, j.monologue_id)]
    from yoke_private.joins j
    where j.monologue_id = any (p_monologue_ids)
      and (select t.id from yoke_private.live_turns t where t.monologue_id = j.monologue_id) is null
    returning *;
  if found then
    perform yoke_private.wake('processor');
  end if;
end $$;
--! EndIncluded turns/turns_start.sql
--! Included turns/turns_take_input.sql
-- Gives each turn the input that waits in its monologue, except follow-ups that are held until it ends.
-- Input from anyone but its requester leaves a turn with none, for good.
create or replace function yoke_private.turns_take_input(p_turn_ids uuid[], p_monologue_ids uuid[]) returns void
language plpgsql as $$
declare
  v_turn_ids uuid[];
  v_asker_ids uuid[];
begin
  with taken as (
    update yoke_private.awaiting_input i set turn_id = p_turn_ids[array_position(p_monologue_ids, i.monologue_id)]
    where i.monologue_id = any (p_monologue_ids)
      and (i.trace ->> 'heldBy')::uuid is distinct from p_turn_ids[array_position(p_monologue_ids, i.monologue_id)]
    returning i.turn_id, i.asker_id
  )
  select array_agg(t.turn_id), array_agg(t.asker_id) into v_turn_ids, v_asker_ids from taken t;
  if v_turn_ids is not null then
    update yoke_private.live_turns t set requester_actor_id = null
    where t.id = any (array(
      select own.id from unnest(v_turn_ids, v_asker_ids) i (turn_id, asker_id),
        yoke_private.live_turn_by_id(i.turn_id) own
      where own.requester_actor_id is distinct from i.asker_id
    ));
  end if;
end $$;
--! EndIncluded turns/turns_take_input.sql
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
    or exists (
      select from yoke_private.outbox o
      where o.message_id = post_id or (o.stage = 'egress' and o.turn_id = any (turn_ids) and o.message_id is not null)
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
--! Included turns/turn_list.sql
create or replace function yoke.turn_list(
  tenant_id text, conversation_id uuid default null, status text default null, before_id uuid default null,
  max_rows integer default 100
) returns setof yoke.turns
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_statuses text[] := yoke_private.check_status(status, '{queued,running,waiting,done,failed,cancelled}');
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is not null then
    v_ids := array(
      select t.id from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) j (id), lateral (
        select t.id from yoke_private.live_turns t
        where t.monologue_id = (select own.monologue_id from yoke_private.joins own where own.id = j.id)
        union all (
          select t.id from yoke_private.ended_turns t
          where v_statuses && '{done,failed,cancelled}' and t.join_id = j.id and t.id < before_id
            and t.status = any (v_statuses)
          order by t.id desc limit max_rows
        )
      ) t
    );
  elsif status in ('failed', 'cancelled') then
    v_ids := array(
      select t.id from yoke_private.ended_turns t
      where t.tenant_id = tenant_id and t.status = status and t.status <> 'done' and t.id < before_id
      order by t.id desc limit max_rows
    );
  elsif status <> 'done' then
    v_ids := array(
      select t.id from yoke_private.live_turns t
      where t.tenant_id = tenant_id and t.status = status and not t.only_chores and t.id < before_id
      order by t.id desc limit max_rows
    );
  else
    -- An index of every turn by tenant would slow each one down.
    raise exception 'name a conversation, or a status other than done' using errcode = 'YK400';
  end if;
  -- `offset 0` finds the listed turns first, where the order would walk every turn by id.
  return query select * from (select * from yoke.turns t where t.id = any (v_ids) offset 0) t
    where t.id < before_id and t.status = any (v_statuses) order by t.id desc limit max_rows;
end $$;

comment on function yoke.turn_list is
  'A page of turns, newest first: those of a forum, or a tenant''s with any one status but done.';
call yoke_private.allow('app', 'yoke.turn_list');
call yoke_private.pin_plans('yoke.turn_list');
--! EndIncluded turns/turn_list.sql
--! Included turns/is_due_processor.sql
create or replace function yoke_private.is_due_processor(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return yoke_private.tenants_waiting(
    '', 1, yoke_private.clock(), (select w.profile from yoke_private.workers w where w.id = p_worker_id)
  ) <> '{}';
end $$;
--! EndIncluded turns/is_due_processor.sql

--! Included compaction/changes.sql
-- The monologue as the worker read it, with a summary and the seqs to keep unless there was nothing to summarise.
create type yoke_private.swap_change as (
  "turnId" uuid, "monologueId" uuid, "historyVersion" integer, "lastSeq" integer, summary text, "keepSeqs" integer[]
);
--! EndIncluded compaction/changes.sql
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
--! EndIncluded compaction/agent_compact.sql
--! Included compaction/apply_swap.sql
-- Stores compactions. One that is sent twice, or was written from something that has since been erased, is dropped.
create or replace function yoke_private.apply_swap(p_changes jsonb) returns void
language plpgsql as $$
declare
  v_swap yoke_private.swap_change;
begin
  for v_swap in
    select c.* from jsonb_populate_recordset(null::yoke_private.swap_change, p_changes) c,
      yoke_private.live_turn_by_id(c."turnId") t, yoke_private.conversation_by_id(t.monologue_id) m
    where m.id = c."monologueId" and m.erasures = c."historyVersion"
  loop
    if v_swap.summary is not null then
      perform yoke_private.monologue_swap(v_swap);
    end if;
    perform yoke_private.chore_finish(v_swap."turnId", 'compaction');
  end loop;
end $$;
--! EndIncluded compaction/apply_swap.sql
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
        p_trace => jsonb_strip_nulls((m.trace - 'inputTokens' - 'outputTokens')
          || jsonb_build_object('sawSeq', 1 + width_bucket((m.trace ->> 'sawSeq')::integer, v_seqs)))
      )
      from unnest(v_kept) m order by m.seq
    )
  );
end $$;
--! EndIncluded compaction/monologue_carry.sql
--! Included compaction/monologue_summarised.sql
-- The next page of what a compacted monologue gave to its successor's summary.
create or replace function yoke_private.monologue_summarised(p_monologue_id uuid, p_actor_id uuid, p_after_seq integer)
returns json
language sql stable as $$
  select yoke_private.monologue_page(c.id, p_actor_id, p_after_seq, c.last_seq, p_summarised => true)
  from yoke.conversations c where c.id = p_monologue_id
$$;

call yoke_private.pin_plans('yoke_private.monologue_summarised');
--! EndIncluded compaction/monologue_summarised.sql
--! Included compaction/monologue_swap.sql
-- Replaces a turn's locked monologue with one that starts from a summary.
create or replace function yoke_private.monologue_swap(p_swap yoke_private.swap_change) returns void
language plpgsql as $$
declare
  v_old yoke.conversations := (select c from yoke_private.conversation_by_id(p_swap."monologueId") c);
  v_join yoke_private.joins := yoke_private.monologue_open((select j from yoke_private.join_by_id(v_old.join_id) j));
begin
  -- 1. Point the turn and the join to the new monologue, and bring the old one's other participants along.
  update yoke_private.live_turns t set monologue_id = v_join.monologue_id where t.id = p_swap."turnId";
  update yoke_private.joins j set
    monologue_id = v_join.monologue_id, monologue_participant_id = v_join.monologue_participant_id
  where j.id = v_join.id;
  insert into yoke.participants (tenant_id, conversation_id, actor_id, metadata)
  select p.tenant_id, v_join.monologue_id, p.actor_id, p.metadata from yoke.participants p
  where p.conversation_id = v_old.id and p.left_at is null and p.actor_id <> v_join.actor_id order by p.id;

  -- 2. Fill it. Whatever the summary's writer did not see is kept as well.
  perform yoke_private.monologue_carry(v_old.id, v_join, p_swap.summary, array(
    select unnest(p_swap."keepSeqs")
    union select generate_series(p_swap."lastSeq" + 1, v_old.last_seq)
    union select m.seq from yoke.messages m
    where m.conversation_id = v_old.id and m.gate = 'answer' and m.turn_id is null
  ));
  update yoke_private.awaiting_input i set gate = 'carried' where i.monologue_id = v_old.id;

  -- 3. Tell the app.
  if v_join.branch_id is null then
    perform yoke_private.stint_point_to(v_join);
  end if;
  perform yoke_private.emit(
    v_join.tenant_id, v_join.forum_id, 'agent.monologue.compacted',
    yoke_private.join_payload(v_join) || jsonb_build_object('previousMonologueId', v_old.id)
  );
end $$;
--! EndIncluded compaction/monologue_swap.sql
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
--! EndIncluded compaction/monologues_behind_summary.sql

--! Included stream/table_rules.sql
call yoke_private.declare_table(
  'yoke.stream', p_position => 600,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke.stream s where s.conversation_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.settings',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);
--! EndIncluded stream/table_rules.sql
--! Included stream/emit.sql
create or replace function yoke_private.emit(p_tenant_id text, p_conversation_id uuid, p_type text, p_payload jsonb)
returns void
language plpgsql as $$
begin
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  values (yoke_private.new_id(), p_tenant_id, p_conversation_id, p_type, p_payload, yoke_private.clock());
end $$;
--! EndIncluded stream/emit.sql
--! Included stream/stream_prune.sql
-- Deletes the oldest rows that are past retention. True if there may be more.
create or replace function yoke_private.stream_prune() returns boolean
language plpgsql as $$
declare
  v_before timestamptz := yoke_private.now() - (select s.stream_retention from yoke_private.settings s);
  v_deleted integer;
begin
  delete from yoke.stream s where s.id = any (array(
    select s.id from yoke.stream s
    where s.id = any (array(select oldest.id from yoke.stream oldest order by oldest.id limit 2000))
      and s.created_at < v_before
    for update skip locked
  ));
  get diagnostics v_deleted = row_count;
  return v_deleted = 2000;
end $$;

call yoke_private.pin_plans('yoke_private.stream_prune');
--! EndIncluded stream/stream_prune.sql
--! Included stream/stream_set_retention.sql
create or replace function yoke.stream_set_retention(retention interval) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if retention is null or retention not between interval '0' and interval '1000 years' then
    raise exception 'retention must be between zero and 1000 years' using errcode = 'YK400';
  end if;
  update yoke_private.settings set stream_retention = retention where singleton;
end $$;

comment on function yoke.stream_set_retention is
  'Sets how long stream rows are kept; the default is 7 days. Messages are never pruned.';
call yoke_private.allow('owner', 'yoke.stream_set_retention');
--! EndIncluded stream/stream_set_retention.sql

--! Included subscriptions/table_rules.sql
-- A bridge's subscription is the operator's, even when it serves one tenant.
call yoke_private.declare_table(
  'yoke_private.subscriptions', p_position => 300,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.subscriptions s where s.only_conversation_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => $$
    delete from yoke_private.subscriptions s where s.only_tenant_id = scope.tenant_id and s.kind = 'pull';
  $$,
  p_export => $$
    t.only_tenant_id = $1 and t.kind = 'pull'
  $$
);

call yoke_private.declare_table(
  'yoke_private.unpulled_events', p_position => 310,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.unpulled_events e where e.conversation_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.deliveries', p_position => 320,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.deliveries d where d.conversation_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);
--! EndIncluded subscriptions/table_rules.sql
--! Included subscriptions/subscriptions.sql
create or replace view yoke.subscriptions as
select s.name, s.kind <> 'pull' as is_bridge, s.types, s.only_tenant_id as tenant_id,
  s.only_conversation_id as conversation_id, s.include_monologues, q.pending, q.oldest_at, s.created_at
from yoke_private.subscriptions s, lateral (
  select count(*)::integer as pending, min(q.created_at) as oldest_at from (
    select (e.event).created_at from yoke_private.unpulled_events e where e.subscription_id = s.id
    union all
    select d.queued_at from yoke_private.deliveries d where d.subscription_id = s.id and d.finished_at is null
  ) q
) q;

comment on view yoke.subscriptions is 'Each subscription and bridge, with its filters and what it has yet to take.';
call yoke_private.allow('app', 'yoke.subscriptions');
--! EndIncluded subscriptions/subscriptions.sql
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
        s.include_monologues or (select c.join_id is null from yoke.conversations c where c.id = e.conversation_id)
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
    'agent.tool.requested', 'agent.approval.requested'
  ];
begin
  if p_types = '{}' or not p_types <@ v_known then
    raise exception 'types is %; it must be null or list some of %', p_types, array_to_string(v_known, ', ')
      using errcode = 'YK400';
  end if;
  if p_conversation_id is not null then
    -- Naming a monologue is asking for it.
    p_include_monologues := (yoke_private.find_conversation(
      yoke_private.check_name('tenant_id', p_tenant_id), p_conversation_id
    )).join_id is not null;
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
--! Included subscriptions/stream_pull.sql
-- Whoever locks a conversation's first row has the conversation: the row stays first for everyone else until that
-- commits.
create or replace function yoke.stream_pull(name text, max_rows integer default 100) returns setof yoke.stream rows 100
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_sort = off as $$
declare
  v_subscription yoke_private.subscriptions := yoke_private.find_subscription(name);
  v_room integer := yoke_private.check_page(max_rows);
  v_firsts cursor for
    select e.conversation_id from yoke_private.unpulled_events e
    where e.subscription_id = v_subscription.id and e.position = (
      select min(lane.position) from yoke_private.unpulled_events lane
      where lane.conversation_id = e.conversation_id and lane.subscription_id = e.subscription_id
    )
    order by e.position for update skip locked;
  v_row tid;
  v_taken tid[] := '{}';
begin
  if v_subscription.kind <> 'pull' then
    raise exception 'subscription % is a bridge''s: see yoke.deliveries', quote_literal(name) using errcode = 'YK400';
  end if;
  for v_first in v_firsts loop
    for v_row in
      select e.ctid from yoke_private.unpulled_events e
      where e.conversation_id = v_first.conversation_id and e.subscription_id = v_subscription.id
      order by e.position limit v_room
    loop
      -- An event that committed late can be first while another consumer holds those after it.
      perform from yoke_private.unpulled_events e where e.ctid = v_row for update skip locked;
      exit when not found;
      v_taken := v_taken || v_row;
      v_room := v_room - 1;
    end loop;
    exit when v_room = 0;
  end loop;
  return query
    with taken as (
      delete from yoke_private.unpulled_events e where e.ctid = any (v_taken) returning e.*
    )
    select (t.event).* from taken t order by t.position;
end $$;

comment on function yoke.stream_pull is
  'Takes a subscription''s next stream rows, in order within each conversation. '
  'Your commit acknowledges them, and a rollback puts them back. Never waits.';
call yoke_private.allow('app', 'yoke.stream_pull');
call yoke_private.pin_plans('yoke.stream_pull');
--! EndIncluded subscriptions/stream_pull.sql
--! Included subscriptions/stream_subscribe.sql
create or replace function yoke.stream_subscribe(
  name text, types text[] default null, tenant_id text default null, conversation_id uuid default null,
  include_monologues boolean default false
) returns setof yoke.subscriptions rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.subscribe(name, 'pull', types, tenant_id, conversation_id, include_monologues);
  return query select * from yoke.subscriptions s where s.name = name;
end $$;

comment on function yoke.stream_subscribe is
  'Queues matching stream rows for stream_pull from now on. A null filter matches all. '
  'Subscribing again replaces the filters and keeps the queue.';
call yoke_private.allow('app', 'yoke.stream_subscribe');
--! EndIncluded subscriptions/stream_subscribe.sql
--! Included subscriptions/stream_unsubscribe.sql
create or replace function yoke.stream_unsubscribe(name text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_id uuid := (yoke_private.find_subscription(name)).id;
begin
  -- Posts and consumers may still be adding and taking its rows, so those are left to subscriptions_prune.
  delete from yoke_private.subscriptions s where s.id = v_id;
end $$;

comment on function yoke.stream_unsubscribe is
  'Ends a subscription, or that of a bridge that is no longer configured, and discards its queue.';
call yoke_private.allow('app', 'yoke.stream_unsubscribe');
--! EndIncluded subscriptions/stream_unsubscribe.sql
--! Included subscriptions/subscriptions_prune.sql
-- Deletes finished deliveries that are past retention, the queues of ended subscriptions, and early events that
-- nothing followed. True if there may be more.
create or replace function yoke_private.subscriptions_prune() returns boolean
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
      where e.subscription_id = any (array(table ended)) limit 2000 for update skip locked
    )) returning 1
  ), unsent as (
    delete from yoke_private.deliveries d where d.id = any (array(
      select d.id from yoke_private.deliveries d
      where d.subscription_id = any (array(table ended)) and d.finished_at is null limit 2000 for update skip locked
    )) returning 1
  ), finished as (
    delete from yoke_private.deliveries d where d.id = any (array(
      select old.id
      from (
        -- Each status is one range of the index on finished deliveries.
        values ('sent', v_before), ('skipped', v_before), ('failed', v_before - interval '30 days')
      ) kept (status, since), lateral (
        select d.id from yoke_private.deliveries d
        where d.status = kept.status and d.finished_at < kept.since limit 2000 for update skip locked
      ) old
    )) returning 1
  ), early as (
    delete from yoke_private.early_events e where e.ctid = any (array(
      select e.ctid from yoke_private.early_events e
      where e.expires_at < yoke_private.now() limit 2000 for update skip locked
    )) returning 1
  )
  select count(*) into v_deleted
  from (table unpulled union all table unsent union all table finished union all table early) deleted;
  return v_deleted >= 2000;
end $$;

call yoke_private.pin_plans('yoke_private.subscriptions_prune');
--! EndIncluded subscriptions/subscriptions_prune.sql

--! Included deliveries/deliveries.sql
create or replace view yoke.deliveries as
select d.id, d.tenant_id, s.name as bridge, d.conversation_id, d.message_id, (d.event).id as event_id,
  (d.event).type as event_type, d.status, d.attempts, d.pieces_sent, d.in_doubt_at is not null as in_doubt, d.error,
  case when d.status = 'pending' and d.failures > 0 then d.run_at end as retry_at, (d.event).created_at, d.finished_at
from yoke_private.deliveries d join yoke_private.subscriptions s on s.id = d.subscription_id;

comment on view yoke.deliveries is
  'What bridges have sent, or have yet to send. Each bridge sends a conversation''s deliveries in order.';
comment on column yoke.deliveries.status is
  'pending, sending, sent, skipped (there was nothing to send) or failed. See delivery_retry.';
comment on column yoke.deliveries.in_doubt is 'The current piece may have arrived, though no answer said so.';
call yoke_private.allow('app', 'yoke.deliveries');
--! EndIncluded deliveries/deliveries.sql
--! Included deliveries/delivery_list.sql
create or replace function yoke.delivery_list(
  tenant_id text, conversation_id uuid default null, before_id uuid default null, max_rows integer default 100
) returns setof yoke.deliveries
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is null then
    v_ids := array(
      select d.id from yoke_private.deliveries d
      where d.tenant_id = tenant_id and d.status = 'failed' and d.id < before_id
      order by d.id desc limit max_rows
    );
  else
    perform yoke_private.find_conversation(tenant_id, conversation_id);
    v_ids := array(
      -- `offset 0` finds the conversation's deliveries first, where the order would walk everyone's by id.
      select d.id from (select d.id from yoke_private.deliveries d where d.conversation_id = conversation_id offset 0) d
      where d.id < before_id order by d.id desc limit max_rows
    );
  end if;
  return query select * from yoke.deliveries d where d.id = any (v_ids) order by d.id desc;
end $$;

comment on function yoke.delivery_list is
  'A page of deliveries, newest first: all of one conversation''s, or else those of a tenant that have failed.';
call yoke_private.allow('app', 'yoke.delivery_list');
call yoke_private.pin_plans('yoke.delivery_list');
--! EndIncluded deliveries/delivery_list.sql
--! Included deliveries/deliveries_claim.sql
-- Gives a worker the due deliveries that are first in their lanes. p_room says how many it can take for each bridge,
-- and p_held which it already has.
-- Sorting is off so that a lane's first row is read from its index, whatever the statistics say.
create or replace function yoke_private.deliveries_claim(
  p_worker_id uuid, p_room jsonb, p_held uuid[], out claims jsonb, out more boolean
)
language plpgsql set enable_sort = off as $$
declare
  v_bridge record;
  v_row yoke_private.deliveries;
  v_first uuid;
  v_claims jsonb[] := '{}';
begin
  more := false;
  update yoke_private.deliveries d
  set status = 'pending', in_doubt_at = case when d.in_doubt_at is not null then yoke_private.now() end
  where d.id = any (array(
    select d.id from yoke_private.deliveries d
    where d.status = 'sending' and d.id <> all (p_held)
      and (d.worker_id = p_worker_id or d.worker_id not in (select w.id from yoke_private.workers w))
    for update skip locked
  ));

  for v_bridge in
    select s.id, s.name, (p_room ->> s.name)::integer as room from yoke_private.subscriptions s
    where p_room ? s.name and exists (select from yoke_private.workers w where w.id = p_worker_id)
  loop
    for v_row in
      select * from yoke_private.deliveries d
      where d.subscription_id = v_bridge.id and d.status = 'pending' and d.run_at <= yoke_private.now()
      order by d.run_at limit v_bridge.room for update skip locked
    loop
      select d.id into v_first from yoke_private.deliveries d
      where d.subscription_id = v_bridge.id and d.conversation_id = v_row.conversation_id and d.finished_at is null
      order by d.position limit 1;
      if v_first = v_row.id then
        update yoke_private.deliveries d
        set status = 'sending', worker_id = p_worker_id, attempts = d.attempts + 1, run_at = yoke_private.now()
        where d.id = v_row.id;
        v_claims := v_claims || jsonb_build_object(
          'bridge', v_bridge.name, 'attempt', v_row.attempts + 1, 'failures', v_row.failures,
          'piecesSent', v_row.pieces_sent,
          'ageMs', 1000 * date_part('epoch', yoke_private.now() - v_row.queued_at),
          'inDoubtMs', 1000 * date_part('epoch', yoke_private.now() - v_row.in_doubt_at),
          'delivery', yoke_private.delivery_content(v_row)
        );
      else
        -- Taken off the due list, or a dead destination's queue would be walked at every poll. The lock makes
        -- sure that the first has yet to finish, and so will wake the next.
        -- (Asking by finished_at would invite a scan of the lanes.)
        perform from yoke_private.deliveries d
        where d.id = v_first and d.status in ('pending', 'sending') for share skip locked;
        continue when not found;
        update yoke_private.deliveries d set run_at = null where d.id = v_row.id;
        more := true;
      end if;
    end loop;
  end loop;
  claims := to_jsonb(v_claims);
end $$;

call yoke_private.pin_plans('yoke_private.deliveries_claim');
--! EndIncluded deliveries/deliveries_claim.sql
--! Included deliveries/is_due_delivery.sql
-- Slow sends count too, so that a worker looks for any of its own that it does not know it has.
create or replace function yoke_private.is_due_delivery(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (
    -- `limit 1` makes it one probe of the index for each subscription.
    select from yoke_private.subscriptions s, lateral (
      select from yoke_private.deliveries d
      where d.subscription_id = s.id and d.status = 'pending' and d.run_at <= yoke_private.now() limit 1
    ) due
  ) or exists (
    select from yoke_private.deliveries d
    where d.status = 'sending' and (
      d.run_at < yoke_private.now() - interval '5 seconds'
      or d.worker_id not in (select w.id from yoke_private.workers w)
    ) and d.subscription_id in (select s.id from yoke_private.subscriptions s)
  );
end $$;
--! EndIncluded deliveries/is_due_delivery.sql
--! Included deliveries/delivery_begin.sql
-- Records that a piece is about to be sent. False if it must not be: the delivery is no longer this attempt's, or the
-- message has been erased since it was read.
create or replace function yoke_private.delivery_begin(p_id uuid, p_attempt integer, p_was_erased boolean)
returns boolean
language plpgsql set lock_timeout = '200ms' as $$
begin
  update yoke_private.deliveries d set in_doubt_at = yoke_private.now()
  where d.id = p_id and d.attempts = p_attempt and d.status = 'sending'
    and (p_was_erased or (select m.erased_at from yoke.messages m where m.id = d.message_id) is null);
  return found;
end $$;

call yoke_private.pin_plans('yoke_private.delivery_begin');
--! EndIncluded deliveries/delivery_begin.sql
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
--! Included deliveries/delivery_record.sql
-- Stores how an attempt is going, unless the delivery is no longer that attempt's. Safe to repeat.
-- p_progress has the new `status`, and `piecesSent` with `externalId`, or `error`, or neither; also `inDoubt` and
-- `delayMs`.
create or replace function yoke_private.delivery_record(p_id uuid, p_attempt integer, p_progress jsonb) returns void
language plpgsql set lock_timeout = '200ms' set enable_sort = off as $$
declare
  v_row yoke_private.deliveries;
begin
  update yoke_private.deliveries d set
    status = p.status,
    pieces_sent = coalesce(p."piecesSent", d.pieces_sent),
    failures = case when p."piecesSent" is null then d.failures + (p.error is not null)::integer else 0 end,
    error = case when p."piecesSent" is null then coalesce(left(p.error, 500), d.error) end,
    in_doubt_at = case when p."inDoubt" then yoke_private.now() when p."inDoubt" is null then d.in_doubt_at end,
    run_at = yoke_private.now() + coalesce(p."delayMs", 0) * interval '1 millisecond',
    finished_at = case when p.status not in ('pending', 'sending') then yoke_private.now() end
  from jsonb_to_record(p_progress) p (
    status text, "piecesSent" integer, error text, "inDoubt" boolean, "delayMs" float8
  )
  where d.id = p_id and d.attempts = p_attempt and d.status = 'sending'
  returning d.* into v_row;

  if v_row.message_id is not null and p_progress ? 'externalId' then
    insert into yoke_private.bridge_messages (tenant_id, bridge, external_id, message_id, changed_at)
    select v_row.tenant_id, s.name, p_progress ->> 'externalId', v_row.message_id, 0
    from yoke_private.subscriptions s where s.id = v_row.subscription_id
    on conflict do nothing;
  end if;
  if v_row.finished_at is not null then
    update yoke_private.deliveries d set run_at = coalesce(d.run_at, yoke_private.now()) where d.id = (
      select d.id from yoke_private.deliveries d
      where d.subscription_id = v_row.subscription_id and d.conversation_id = v_row.conversation_id
        and d.finished_at is null
      order by d.position limit 1
    );
  end if;
end $$;

call yoke_private.pin_plans('yoke_private.delivery_record');
--! EndIncluded deliveries/delivery_record.sql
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
--! EndIncluded deliveries/delivery_retry.sql

--! Included tools/changes.sql
create type yoke_private.results_change as ("turnId" uuid, results jsonb);
--! EndIncluded tools/changes.sql
--! Included tools/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.tools',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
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
    select jsonb_path_query_first(
      m.body, 'strict $.parts[*] ? (@.toolCallId == $id).input', jsonb_build_object('id', c.tool_call_id)
    )
    from yoke.messages m where m.id = c.message_id
  ) as input,
  c.kind, c.status, c.attempts, c.is_error, c.due_at, c.created_at, c.started_at, c.finished_at,
  c.requester_actor_id
from yoke_private.tool_calls c, lateral (select * from yoke_private.joins j where j.id = c.join_id limit 1) j;

comment on view yoke.tool_calls is 'Each call that a model made. Its result is a message in the monologue.';
comment on column yoke.tool_calls.kind is 'worker (TypeScript), sql or external.';
comment on column yoke.tool_calls.status is 'approval, ready, running or done.';
comment on column yoke.tool_calls.due_at is 'When the approval expires, or the external call times out.';
comment on column yoke.tool_calls.requester_actor_id is 'The turn''s requester when the call was made.';
call yoke_private.allow('app', 'yoke.tool_calls');
--! EndIncluded tools/tool_calls.sql
--! Included tools/approvals.sql
create or replace view yoke.approvals as
select c.id, c.tenant_id, v.conversation_id, v.actor_id, c.turn_id, c.name, v.input, c.decision as status,
  c.decided_by, c.reason, c.created_at, case when c.decision = 'pending' then c.due_at end as expires_at,
  c.decided_at, c.requester_actor_id
from yoke_private.tool_calls c join yoke.tool_calls v on v.id = c.id
where c.decision is not null;

comment on view yoke.approvals is 'Tool calls that need, or needed, a person''s approval.';
comment on column yoke.approvals.status is 'pending, approved, denied, expired or cancelled.';
comment on column yoke.approvals.input is 'Exactly what runs once approved.';
call yoke_private.allow('app', 'yoke.approvals');
--! EndIncluded tools/approvals.sql
--! Included tools/tools.sql
create or replace view yoke.tools as
select t.name, t.description, t.input_schema, t.handler, t.approval, t.timeout, t.approval_timeout
from yoke_private.tools t;

comment on view yoke.tools is 'The tools that tool_define has registered. One without a handler is external.';
call yoke_private.allow('app', 'yoke.tools');
--! EndIncluded tools/tools.sql
--! Included tools/apply_results.sql
-- Stores the results of calls that a worker ran.
create or replace function yoke_private.apply_results(p_changes jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.calls_finish(jsonb_path_query_array(p_changes, 'strict $[*].results[*]'));
end $$;
--! EndIncluded tools/apply_results.sql
--! Included tools/call_context.sql
-- What a SQL tool is told of its call.
create or replace function yoke_private.call_context(p_call yoke.tool_calls) returns jsonb
language plpgsql stable as $$
begin
  return jsonb_build_object(
    'tenantId', p_call.tenant_id, 'conversationId', p_call.conversation_id, 'actorId', p_call.actor_id,
    'turnId', p_call.turn_id, 'idempotencyKey', p_call.id,
    'agent', (select i.name from yoke.actor_instances i where i.actor_id = p_call.actor_id),
    'conversation', (
      select yoke_private.identity(f.id, f.key, f.metadata)
      from yoke.conversations f where f.id = p_call.conversation_id
    ),
    'requester', (
      select yoke_private.identity(a.id, a.key, a.metadata) from yoke.actors a where a.id = p_call.requester_actor_id
    )
  );
end $$;

call yoke_private.pin_plans('yoke_private.call_context');
--! EndIncluded tools/call_context.sql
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
      'output', 'The call was denied, so it did not run.' || coalesce(' Reason: ' || p_reason, '')
    )));
  elsif v_call.kind = 'external' then
    perform yoke_private.call_offer(v_call);
  else
    perform yoke_private.turn_resume(v_call.turn_id);
  end if;
  return query select * from yoke.approvals a where a.id = p_call_id;
end $$;
--! EndIncluded tools/call_decide.sql
--! Included tools/call_emit.sql
create or replace function yoke_private.call_emit(p_call yoke_private.tool_calls, p_type text) returns void
language sql as $$
  select yoke_private.emit(
    j.tenant_id, j.forum_id, p_type, jsonb_build_object('callId', p_call.id, 'turnId', p_call.turn_id)
  )
  from yoke_private.joins j where j.id = p_call.join_id
$$;
--! EndIncluded tools/call_emit.sql
--! Included tools/call_offer.sql
-- Starts an external call's deadline and tells the apps that wait for one.
create or replace function yoke_private.call_offer(p_call yoke_private.tool_calls) returns void
language plpgsql as $$
begin
  update yoke_private.tool_calls c set due_at = yoke_private.clock() + c.timeout where c.id = p_call.id;
  perform yoke_private.call_emit(p_call, 'agent.tool.requested');
  perform yoke_private.notify('yoke_tools', '');
end $$;
--! EndIncluded tools/call_offer.sql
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
  where c.turn_id = p_turn_id and c.kind <> 'external'
    and (c.status = 'ready' or (c.status = 'running' and c.fence < v_turn.fence));
  if not found and yoke_private.calls_running(p_turn_id) is null then
    perform yoke_private.turn_release(p_turn_id, 'waiting');
  end if;
end $$;
--! EndIncluded tools/calls_advance.sql
--! Included tools/calls_expire.sql
-- Ends approvals and external calls that are past their deadline. True if there may be more.
create or replace function yoke_private.calls_expire() returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due record;
  v_call yoke_private.tool_calls;
  v_expired integer := 0;
begin
  for v_due in
    select c.id, c.turn_id, monologue.id as monologue_id from yoke_private.tool_calls c, lateral (
      select m.id from yoke.conversations m
      where m.id = (select t.monologue_id from yoke_private.live_turns t where t.id = c.turn_id)
      for no key update skip locked
    ) monologue
    where c.due_at <= yoke_private.now() limit 200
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
  return v_expired = 200;
end $$;

call yoke_private.pin_plans('yoke_private.calls_expire');
--! EndIncluded tools/calls_expire.sql
--! Included tools/calls_finish.sql
-- Stores results, each {callId, output, isError, endsTurn, quotes}, for calls whose monologues are locked.
-- A call's first result stands. `quotes` lists messages whose text the output repeats, so that erasure finds it.
create or replace function yoke_private.calls_finish(p_results jsonb) returns void
language plpgsql as $$
declare
  v_result jsonb;
  v_quotes uuid[];
  v_call yoke_private.tool_calls;
  v_turn yoke_private.live_turns;
  v_new_messages yoke_private.new_message[];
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
        v_result := v_result || jsonb_build_object('isError', true, 'output', case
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
  end loop;
  perform yoke_private.append(v_new_messages);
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
      "timeoutMs" float8, "approvalTimeoutMs" float8, error text
    )
  loop
    v_planned.approval := v_planned.approval and v_planned.error is null;
    insert into yoke_private.tool_calls (
      tenant_id, join_id, turn_id, message_id, tool_call_id, name, kind, repeatable, timeout, status, decision, due_at,
      requester_actor_id
    ) values (
      p_step.tenant_id, v_turn.join_id, p_step.turn_id, p_step.id,
      v_planned."toolCallId", v_planned.name, v_planned.kind,
      v_planned.idempotent or v_planned.kind = 'sql', v_planned."timeoutMs" * interval '1 millisecond',
      case when v_planned.approval then 'approval' else 'ready' end,
      case when v_planned.approval then 'pending' end,
      case when v_planned.approval
        then yoke_private.clock() + v_planned."approvalTimeoutMs" * interval '1 millisecond'
      end,
      v_turn.requester_actor_id
    ) returning * into v_call;

    if v_planned.error is not null then
      v_errors := v_errors || jsonb_build_object('callId', v_call.id, 'output', v_planned.error, 'isError', true);
    elsif v_planned.approval then
      perform yoke_private.call_emit(v_call, 'agent.approval.requested');
    elsif v_call.kind = 'external' then
      perform yoke_private.call_offer(v_call);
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
    where c.turn_id = p_turn_id and c.status = 'running' and c.kind <> 'external'
  );
  v_inputs jsonb;
begin
  if exists (select from unnest(v_calls) c where c.kind = 'worker') then
    -- Backwards, so that the first of two parts with one id wins, as in yoke.tool_calls.
    select jsonb_object_agg(p.part ->> 'toolCallId', p.part -> 'input' order by p.position desc) into v_inputs
    from yoke.messages m, jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
    where m.id = v_calls[1].message_id and p.part ->> 'type' = 'tool_call';
  end if;
  return (
    select json_agg(
      json_build_object('id', c.id, 'name', c.name, 'kind', c.kind, 'input', v_inputs -> c.tool_call_id) order by c.id
    )
    from unnest(v_calls) c
  );
end $$;
--! EndIncluded tools/calls_running.sql
--! Included tools/check_handler.sql
-- Returns the function's qualified name if it can be a SQL tool.
create or replace function yoke_private.check_handler(p_handler oid) returns text
language plpgsql stable as $$
declare
  v_function pg_proc;
  v_refusal text;
begin
  select * into v_function from pg_proc p where p.oid = p_handler;
  if not found then
    raise exception 'the tool''s function no longer exists' using errcode = 'YK404';
  end if;
  v_refusal := case
    when oidvectortypes(v_function.proargtypes) <> 'jsonb, jsonb' or v_function.proretset or v_function.prokind <> 'f'
      then 'must take (input jsonb, context jsonb) and return one value'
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
--! Included tools/lock_call.sql
-- Waits for the call's monologue, and returns the call as it then stands.
create or replace function yoke_private.lock_call(p_tenant_id text, p_call_id uuid) returns yoke_private.tool_calls
language plpgsql as $$
declare
  v_call yoke_private.tool_calls;
begin
  perform yoke_private.lock_monologue(c.join_id)
  from yoke_private.tool_calls c where c.id = p_call_id and c.tenant_id = p_tenant_id;
  select * into v_call from yoke_private.tool_calls c
  where c.id = p_call_id and c.tenant_id = p_tenant_id for no key update;
  if not found then
    raise exception 'tool call % was not found', p_call_id using errcode = 'YK404';
  end if;
  return v_call;
end $$;
--! EndIncluded tools/lock_call.sql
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
  perform yoke_private.calls_finish(
    jsonb_build_array(jsonb_build_object('callId', p_call.id, 'output', p_output, 'isError', false))
  );
end $$;

call yoke_private.pin_plans('yoke_private.sql_tool_finish');
--! EndIncluded tools/sql_tool_finish.sql
--! Included tools/sql_tool_run.sql
-- Runs a SQL tool and stores its result in one transaction. Any error, or a lost fence, rolls back both.
-- It changes no setting, so the tool plans and resolves names as it would anywhere else.
create or replace function yoke_private.sql_tool_run(p_call_id uuid, p_fence integer) returns void
language plpgsql as $$
declare
  v_call yoke.tool_calls;
  v_output jsonb;
begin
  select * into v_call from yoke.tool_calls c where c.id = p_call_id and c.status = 'running';
  if not found then
    return;
  end if;
  execute format('select to_jsonb(%s($1, $2))', yoke_private.check_handler(
    (select to_regprocedure(t.handler || '(jsonb, jsonb)') from yoke_private.tools t where t.name = v_call.name)
  )) into v_output using v_call.input, yoke_private.call_context(v_call);
  set constraints all immediate;
  perform yoke_private.sql_tool_finish(v_call, p_fence, v_output);
end $$;
--! EndIncluded tools/sql_tool_run.sql
--! Included tools/tool_approve.sql
create or replace function yoke.tool_approve(tenant_id text, call_id uuid, decided_by text, reason text default null)
returns setof yoke.approvals rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke_private.call_decide(tenant_id, call_id, 'approved', decided_by, reason)
$$;

comment on function yoke.tool_approve is
  'Lets a call in yoke.approvals run, with exactly the input shown there, and records who decided and why.';
call yoke_private.allow('app', 'yoke.tool_approve');
--! EndIncluded tools/tool_approve.sql
--! Included tools/is_on_offer.sql
-- Whether an external call is within its deadline, which ends with its result, and under nobody's lease.
create or replace function yoke_private.is_on_offer(p_call yoke_private.tool_calls) returns boolean
language sql volatile
return p_call.due_at > yoke_private.clock() and coalesce(p_call.claimed_until, '-infinity') <= yoke_private.clock();
--! EndIncluded tools/is_on_offer.sql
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
        select c.id from yoke_private.tool_calls c
        where c.kind = 'external' and c.status in ('ready', 'running') and c.name = any (array[n.name])
          and c.id > yoke_private.page_after(v_next[cardinality(v_next)])
          and (tenant_id is null or c.tenant_id = tenant_id)
          and yoke_private.is_on_offer(c)
        order by c.name, c.id limit max_rows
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
  tenant_id text, call_id uuid, output jsonb, is_error boolean default false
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
  perform yoke_private.calls_finish(
    jsonb_build_array(jsonb_build_object('callId', call_id, 'output', output, 'isError', is_error is true))
  );
  return query select * from yoke.tool_calls c where c.id = call_id;
end $$;

comment on function yoke.tool_complete is
  'Stores an external call''s result in the caller''s transaction. '
  'A call that already has one raises YK409, which rolls the caller''s writes back too, so they happen exactly once.';
call yoke_private.allow('app', 'yoke.tool_complete');
call yoke_private.pin_plans('yoke.tool_complete');
--! EndIncluded tools/tool_complete.sql
--! Included tools/tool_define.sql
create or replace function yoke.tool_define(
  name text, description text, input_schema jsonb default '{"type": "object"}', handler regproc default null,
  approval boolean default false, timeout interval default null, approval_timeout interval default null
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
  end;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  end if;
  perform yoke.tool_drop(name);
  insert into yoke_private.tools (name, description, input_schema, handler, approval, timeout, approval_timeout)
  values (
    name, description, input_schema, case when handler is not null then yoke_private.check_handler(handler) end,
    approval is true, timeout, approval_timeout
  );
  return query select * from yoke.tools t where t.name = name;
end $$;

comment on function yoke.tool_define is
  'Registers a tool that agents can list, replacing one of the same name. With a handler, a SECURITY DEFINER '
  'function of (input jsonb, context jsonb), it is a SQL tool; without, an external one.';
call yoke_private.allow('owner', 'yoke.tool_define');
--! EndIncluded tools/tool_define.sql
--! Included tools/tool_deny.sql
create or replace function yoke.tool_deny(tenant_id text, call_id uuid, decided_by text, reason text default null)
returns setof yoke.approvals rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke_private.call_decide(tenant_id, call_id, 'denied', decided_by, reason)
$$;

comment on function yoke.tool_deny is
  'Refuses a call in yoke.approvals, and records who decided. The model is given the reason.';
call yoke_private.allow('app', 'yoke.tool_deny');
--! EndIncluded tools/tool_deny.sql
--! Included tools/tool_drop.sql
create or replace function yoke.tool_drop(name text) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update yoke_private.settings set tools_version = tools_version + 1 where singleton;
  delete from yoke_private.tools t where t.name = tool_drop.name;
$$;

comment on function yoke.tool_drop is
  'Removes a tool that tool_define registered. Turns of agents that still list it fail.';
call yoke_private.allow('owner', 'yoke.tool_drop');
--! EndIncluded tools/tool_drop.sql
--! Included tools/tool_list_approvals.sql
create or replace function yoke.tool_list_approvals(
  tenant_id text, conversation_id uuid default null, status text default null, before_id uuid default null,
  max_rows integer default 100
) returns setof yoke.approvals
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_statuses text[] := yoke_private.check_status(status, '{pending,approved,denied,expired,cancelled}');
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is null then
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
      select c.id from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) j (id),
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
  'A page of a tenant''s or a forum''s approvals, newest first.';
call yoke_private.allow('app', 'yoke.tool_list_approvals');
call yoke_private.pin_plans('yoke.tool_list_approvals');
--! EndIncluded tools/tool_list_approvals.sql
--! Included tools/tool_list_calls.sql
create or replace function yoke.tool_list_calls(
  tenant_id text, conversation_id uuid default null, turn_id uuid default null, before_id uuid default null,
  max_rows integer default 100
) returns setof yoke.tool_calls
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  if num_nonnulls(conversation_id, turn_id) <> 1 then
    raise exception 'name either a conversation or a turn' using errcode = 'YK400';
  end if;
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if turn_id is not null then
    perform yoke_private.find_turn(tenant_id, turn_id);
    v_ids := array(select c.id from yoke_private.tool_calls c where c.turn_id = turn_id);
  else
    v_ids := array(
      select c.id from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) j (id), lateral (
        select c.id from yoke_private.tool_calls c where c.join_id = j.id and c.id < before_id
        order by c.id desc limit max_rows
      ) c
    );
  end if;
  v_ids := array(select id from unnest(v_ids) id where id < before_id order by id desc limit max_rows);
  return query select * from yoke.tool_calls c where c.id = any (v_ids) order by c.id desc;
end $$;

comment on function yoke.tool_list_calls is
  'A page of the tool calls of a forum or of a turn, newest first.';
call yoke_private.allow('app', 'yoke.tool_list_calls');
call yoke_private.pin_plans('yoke.tool_list_calls');
--! EndIncluded tools/tool_list_calls.sql
--! Included tools/is_due_deadlines.sql
create or replace function yoke_private.is_due_deadlines(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.tool_calls c where c.due_at <= yoke_private.now());
end $$;
--! EndIncluded tools/is_due_deadlines.sql

--! Included relay/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.outbox', p_position => 100,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    -- `is true` makes it one pass with a hash, where a join would compare every row with every id.
    delete from yoke_private.outbox o where (o.join_id in (select unnest(scope.join_ids))) is true;
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);
--! EndIncluded relay/table_rules.sql
--! Included relay/set_aside.sql
create or replace view yoke.set_aside as
select o.id, o.tenant_id, o.stage, j.forum_id as conversation_id, j.actor_id, o.message_id,
  o.attempts, o.error, o.retry_at, o.created_at
from yoke_private.outbox o join yoke_private.joins j on j.id = o.join_id
where o.retry_at is not null;

comment on view yoke.set_aside is
  'Copies that ingestion or egress failed to make. '
  'Each is retried with back-off, and holds back only the later ones of its agent and forum.';
call yoke_private.allow('app', 'yoke.set_aside');
--! EndIncluded relay/set_aside.sql
--! Included relay/agent_setting.sql
-- A field of an agent's definition: the stored config overlays the worker's file.
create or replace function yoke_private.agent_setting(p_agent yoke.actor_instances, p_definitions jsonb, p_key text)
returns text
language sql immutable
return coalesce(p_agent.config ->> p_key, p_definitions -> p_agent.name ->> p_key);
--! EndIncluded relay/agent_setting.sql
--! Included relay/is_defined.sql
-- Whether a worker's file has the agent, or its stored config is enough alone.
create or replace function yoke_private.is_defined(p_agent yoke.actor_instances, p_definitions jsonb) returns boolean
language sql immutable
return p_definitions ? p_agent.name or coalesce(p_agent.config ? 'model', false);
--! EndIncluded relay/is_defined.sql
--! Included relay/target_of.sql
-- The message that this one replies to, edits or reacts to: the first, if there are several.
create or replace function yoke_private.target_of(p_message_id uuid) returns table (id uuid)
language sql stable rows 1 as $$
  select r.target_message_id from yoke.message_relations r
  where r.message_id = p_message_id and r.relation_type <> 'mirror'
  order by r.relation_type, r.target_message_id limit 1
$$;
--! EndIncluded relay/target_of.sql
--! Included relay/reply_relation.sql
-- An answer stays in the thread of the last input that its step saw. No row, or null, if that input is in none.
create or replace function yoke_private.reply_relation(p_step yoke.messages) returns table (relations jsonb)
language sql stable rows 1 as $$
  select case when input.trace ->> 'sourceType' = 'reply' or input.trace ? 'targetMessageId' then jsonb_build_array(
    jsonb_build_object('relationType', 'reply', 'targetMessageId', input.body #> '{meta,sourceMessageId}')
  ) end
  from yoke.messages input
  where p_step.turn_id is not null and input.conversation_id = p_step.conversation_id and input.seq < p_step.seq
    and input.turn_id = p_step.turn_id and input.gate = 'answer' and input.erased_at is null
    and input.seq <= coalesce((p_step.trace ->> 'sawSeq')::integer, p_step.seq)
  order by input.seq desc limit 1
$$;
--! EndIncluded relay/reply_relation.sql
--! Included relay/forward.sql
-- Copies agents' text to their forums, then announces the turns that have ended.
create or replace function yoke_private.forward(p_rows yoke_private.outbox[], p_definitions jsonb) returns void
language plpgsql as $$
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
      -- 2. Its text. `offset 0` has that worked out once, although it is used twice.
      lateral (select yoke_private.portable_parts(m.body, false) as parts offset 0) portable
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
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  select yoke_private.new_id(), j.tenant_id, j.forum_id, 'agent.turn.' || replace(o.turn_status, 'done', 'completed'),
    jsonb_build_object('turnId', o.turn_id, 'actorId', j.actor_id), yoke_private.clock()
  from unnest(p_rows) with ordinality o, yoke_private.join_by_id(o.join_id) j
  where o.message_id is null
  order by o.ordinality;
end $$;
--! EndIncluded relay/forward.sql
--! Included relay/gate.sql
-- Whether a forum message starts a turn (`answer`), or else why it is only context.
create or replace function yoke_private.gate(
  p_message yoke.messages, p_by_agent boolean, p_agent yoke.actor_instances, p_stint_metadata jsonb, p_definitions jsonb
) returns text
language plpgsql stable as $$
begin
  if p_message.type not in ('message', 'reply') then
    return 'context';
  elsif p_by_agent then
    return case
      when not yoke_private.mentions(p_message.body, p_agent.name) then 'not_mentioned'
      when yoke_private.chain_length(p_message)
        >= coalesce(
          substring(yoke_private.agent_setting(p_agent, p_definitions, 'maxChainTurns') from '^\d{1,9}$')::integer,
          -- An agent that nobody knows yet gets no limit here: its worker decides again.
          case when yoke_private.is_defined(p_agent, p_definitions) then 8 end
        )
        then 'chain_limit'
      else 'answer'
    end;
  elsif coalesce(
    p_stint_metadata ->> 'respond', yoke_private.agent_setting(p_agent, p_definitions, 'respond'), ''
  ) <> 'mention' then
    return 'answer';
  elsif yoke_private.mentions(p_message.body, p_agent.name) or exists (
    select from yoke.message_relations r
    where r.message_id = p_message.id and r.relation_type = 'reply'
      and yoke_private.actor_of((select t.author_participant_id from yoke.messages t where t.id = r.target_message_id))
        = p_agent.actor_id
  ) then
    return 'answer';
  end if;
  return 'not_mentioned';
end $$;
--! EndIncluded relay/gate.sql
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
      p_body => jsonb_build_object('parts', portable.parts, 'meta', jsonb_strip_nulls(jsonb_build_object(
        'sourceConversationId', j.forum_id, 'sourceMessageId', m.id, 'sourceActorId', (who.author).id,
        'followUp', m.body #> '{meta,followUp}'
      ))),
      -- An agent's own words arrive only as history from before its join, and are copied as its own.
      p_author => case when (who.author).id = j.actor_id then j.monologue_participant_id end,
      p_gate => coalesce(o.gate, yoke_private.gate(m, (who.author).is_agent, who.agent, who.stint, p_definitions)),
      p_trace => jsonb_strip_nulls(yoke_private.speaker(who.author) || jsonb_build_object(
        'sourceType', nullif(m.type, 'message'),
        'targetMessageId', (select target.id from yoke_private.target_of(m.id) target),
        'gateGuessed', nullif(o.gate is null and not yoke_private.is_defined(who.agent, p_definitions), false)
      ))
    )
    -- 1. Each row's join and message.
    from unnest(p_rows) with ordinality o, yoke_private.join_by_id(o.join_id) j,
      yoke_private.message_by_id(o.message_id) m,
      -- 2. The parts that may cross. `offset 0` has a value worked out once, however often it is used above.
      lateral (select yoke_private.portable_parts(m.body, true) as parts offset 0) portable,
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
--! Included relay/lock_set_aside.sql
-- Takes the row's conversations first, so that no batch waits on the row itself.
create or replace function yoke_private.lock_set_aside(p_tenant_id text, p_id bigint) returns yoke_private.outbox
language plpgsql as $$
declare
  v_row yoke_private.outbox;
begin
  perform yoke_private.lock_forum(s.tenant_id, s.conversation_id)
  from yoke.set_aside s where s.id = p_id and s.tenant_id = p_tenant_id;
  select * into v_row from yoke_private.outbox o
  where o.id = p_id and o.tenant_id = p_tenant_id and o.retry_at is not null;
  if not found then
    raise exception 'row % was not found in yoke.set_aside', p_id using errcode = 'YK404';
  end if;
  return v_row;
end $$;
--! EndIncluded relay/lock_set_aside.sql
--! Included relay/mentions.sql
-- Whether the text or a caption holds @name as a whole word, in any case.
create or replace function yoke_private.mentions(p_body jsonb, p_name text) returns boolean
language sql immutable as $$
  select exists (
    select from jsonb_array_elements(p_body -> 'parts') part
    where part ->> 'type' <> 'reasoning' and coalesce(part ->> 'text', part ->> 'caption')
      ~* ('(?<![A-Za-z0-9_@])@' || regexp_replace(p_name, '[!-/:-@[-`{-~]', '\\\&', 'g')
        || '(?![A-Za-z0-9_]|[.-][A-Za-z0-9_])')
  )
$$;
--! EndIncluded relay/mentions.sql
--! Included relay/outbox_copy_singly.sql
-- Finds what made a batch fail. A failing row is set aside, and the later rows of its join stay behind it.
create or replace function yoke_private.outbox_copy_singly(p_stage text, p_ids bigint[], p_definitions jsonb)
returns void
language plpgsql as $$
declare
  v_row yoke_private.outbox;
  v_held uuid[] := '{}';
begin
  for v_row in select * from yoke_private.outbox o where o.stage = p_stage and o.id = any (p_ids) order by o.id loop
    continue when v_row.join_id = any (v_held);
    begin
      perform yoke_private.outbox_copy(p_stage, array[v_row.id], p_definitions);
      set constraints all immediate;
    exception when others then
      v_held := v_held || v_row.join_id;
      update yoke_private.outbox o set
        attempts = o.attempts + 1, error = sqlerrm,
        retry_at = yoke_private.clock()
          + least(2 ^ least(o.attempts, 10) * interval '0.5 seconds', interval '5 minutes')
      where o.stage = p_stage and o.id = v_row.id;
    end;
  end loop;
end $$;
--! EndIncluded relay/outbox_copy_singly.sql
--! Included relay/outbox_drain.sql
-- One batch of ingestion or egress. p_definitions holds the settings in the worker's own file, by agent name.
-- `left_over` names a destination that still has rows, because the batch was full or another transaction holds it.
create or replace function yoke_private.outbox_drain(
  p_stage text, p_max_rows integer, p_definitions jsonb, p_singly boolean, p_await uuid,
  out copied integer, out left_over uuid
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_locked uuid[];
  v_ids bigint[];
begin
  if p_await is not null then
    perform yoke_private.await_conversation(p_await);
  end if;
  v_locked := array(
    select c.id from yoke_private.outbox_ready(p_stage) o,
      lateral (select c.id from yoke.conversations c where c.id = o.destination_id for no key update skip locked) c
    where p_await is null or o.destination_id = p_await
    limit p_max_rows
  );
  -- Read again under the locks, so that each destination's rows are taken from its first.
  if v_locked <> '{}' then
    v_ids := array(
      select o.id from yoke_private.outbox_ready(p_stage) o where o.destination_id = any (v_locked)
      order by o.id limit p_max_rows
    );
    if p_singly then
      perform yoke_private.outbox_copy_singly(p_stage, v_ids, p_definitions);
    else
      perform yoke_private.outbox_copy(p_stage, v_ids, p_definitions);
    end if;
  end if;
  copied := coalesce(cardinality(v_ids), 0);
  select o.destination_id into left_over
  from (select * from yoke_private.outbox_ready(p_stage) limit 20) o order by random() limit 1;
end $$;

call yoke_private.pin_plans('yoke_private.outbox_drain');
--! EndIncluded relay/outbox_drain.sql
--! Included relay/outbox_enqueue.sql
-- Queues each forum message for the other agents on its timeline, and each agent's own text for its forum.
create or replace function yoke_private.outbox_enqueue(p_messages yoke.messages[]) returns void
language plpgsql as $$
declare
  v_queued integer;
begin
  with queued as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, turn_id, gate)
    select route.stage, m.tenant_id, route.join_id, m.id, m.turn_id, route.gate
    from unnest(p_messages) with ordinality m, lateral (
      select 'ingestion', j.id, nullif(j.state, 'active') from yoke_private.joins j
      where not m.in_monologue and coalesce(j.branch_id, j.forum_id) = coalesce(m.branch_id, m.conversation_id)
        and j.state <> 'left' and j.forum_participant_id is distinct from m.author_participant_id
      union all
      select 'egress', j.id, null from yoke_private.joins j
      where m.in_monologue and m.source_message_id is null and j.monologue_id = m.conversation_id
        and j.state = 'active' and j.monologue_participant_id = m.author_participant_id
        and m.body #> '{meta,guardianInject}' is distinct from 'true'
      -- `offset 0` finds the routes first, so that the parts are worked out only for a message that has one.
      offset 0
    ) route (stage, join_id, gate)
    where route.stage = 'ingestion' or yoke_private.portable_parts(m.body, false) is not null
    order by m.ordinality
    returning yoke_private.wake(stage)
  )
  select count(*) into v_queued from queued;
end $$;
--! EndIncluded relay/outbox_enqueue.sql
--! Included relay/outbox_ready.sql
-- A stage's rows in order, with the conversation that each writes to, less those behind a row that is set aside.
-- The concatenation keeps that check on the small index of such rows.
create or replace function yoke_private.outbox_ready(p_stage text)
returns table (id bigint, destination_id uuid)
language sql stable as $$
  select o.id, (
    select case p_stage when 'ingestion' then j.monologue_id else j.forum_id end
    from yoke_private.joins j where j.id = o.join_id
  )
  from yoke_private.outbox o
  where o.stage = p_stage
    and o.join_id <> all (array(
      select h.join_id from yoke_private.outbox h where h.retry_at > yoke_private.now() and h.stage || '' = p_stage
    ))
  order by o.id
  -- `offset 0` puts the order before a caller's conditions and locks, so that only the rows it takes get locked.
  offset 0
$$;
--! EndIncluded relay/outbox_ready.sql
--! Included relay/outbox_withhold.sql
-- Drops the text that a join, or one turn of it, has yet to forward, and records why, also on the copies that a
-- compaction has made. The forum is locked.
create or replace function yoke_private.outbox_withhold(p_join_id uuid, p_turn_id uuid, p_reason text) returns void
language plpgsql as $$
declare
  v_message_ids uuid[];
begin
  with dropped as (
    delete from yoke_private.outbox o
    where o.stage = 'egress' and o.join_id = p_join_id and o.message_id is not null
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
  perform yoke_private.wake(v_row.stage);
end $$;

comment on function yoke.set_aside_discard is
  'Gives up a row of yoke.set_aside, so that the rows behind it move on. '
  'The message stays where it is, and the stream records the loss.';
call yoke_private.allow('app', 'yoke.set_aside_discard');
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
--! EndIncluded relay/set_aside_retry.sql
--! Included relay/set_aside_list.sql
create or replace function yoke.set_aside_list(
  tenant_id text, after_id bigint default null, max_rows integer default 100
) returns setof yoke.set_aside
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  -- `offset 0` finds the few rows that are set aside first, where the order would walk the whole outbox by id.
  return query select * from (select * from yoke.set_aside s where s.tenant_id = tenant_id offset 0) s
    where s.id > coalesce(after_id, 0) order by s.id limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.set_aside_list is
  'A page of a tenant''s rows of yoke.set_aside, oldest first.';
call yoke_private.allow('app', 'yoke.set_aside_list');
call yoke_private.pin_plans('yoke.set_aside_list');
--! EndIncluded relay/set_aside_list.sql
--! Included relay/is_due_ingestion.sql
create or replace function yoke_private.is_due_ingestion(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.outbox_ready('ingestion'));
end $$;
--! EndIncluded relay/is_due_ingestion.sql
--! Included relay/is_due_egress.sql
create or replace function yoke_private.is_due_egress(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.outbox_ready('egress'));
end $$;
--! EndIncluded relay/is_due_egress.sql

--! Included workers/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.workers',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.uptime',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);
--! EndIncluded workers/table_rules.sql
--! Included workers/pending_work.sql
create or replace view yoke_private.pending_work as
select o.tenant_id, o.stage, o.created_at, o.error is not null as set_aside from yoke_private.outbox o
union all
select t.tenant_id, 'processor', t.created_at, false from yoke_private.live_turns t where t.status <> 'waiting'
union all
select e.tenant_id, 'subscription:' || s.name, (e.event).created_at, false
from yoke_private.unpulled_events e join yoke_private.subscriptions s on s.id = e.subscription_id
union all
select d.tenant_id, 'delivery:' || s.name, d.queued_at, d.failures > 0
from yoke_private.deliveries d join yoke_private.subscriptions s on s.id = d.subscription_id
where d.finished_at is null;
--! EndIncluded workers/pending_work.sql
--! Included workers/backlog.sql
create or replace view yoke.backlog as
select w.stage, count(*)::integer as pending, (count(*) filter (where w.set_aside))::integer as set_aside,
  min(w.created_at) as oldest_at, yoke_private.clock() - min(w.created_at) as age
from yoke_private.pending_work w
group by w.stage;

comment on view yoke.backlog is 'Work not yet done, for each stage that has some, whether or not a worker is running.';
comment on column yoke.backlog.set_aside is
  'How many of the pending rows have failed. See yoke.set_aside and yoke.deliveries.';
call yoke_private.allow('app', 'yoke.backlog');
--! EndIncluded workers/backlog.sql
--! Included workers/jobs.sql
create or replace view yoke.jobs as
select j.task_identifier as task, null::uuid as turn_id, null::text as tenant_id,
  case when j.locked_at is null then 'queued' else 'running' end as status,
  j.attempts::integer, j.last_error,
  (select w.id from yoke_private.workers w where w.job_pool = j.locked_by) as worker_id,
  j.run_at, j.locked_at
from yoke_worker.jobs j
union all
select 'processor', t.id, t.tenant_id, t.status, t.failures + t.crashes + (t.status = 'running')::integer,
  t.error, t.worker_id,
  t.run_at, t.claimed_at
from yoke_private.live_turns t
where t.status <> 'waiting';

comment on view yoke.jobs is
  'What workers are doing or will do: each Graphile Worker job, '
  'and each turn that the processor task holds or has yet to take.';
comment on column yoke.jobs.turn_id is 'Null for the task''s own job, which lasts while there is traffic.';
call yoke_private.allow('app', 'yoke.jobs');
--! EndIncluded workers/jobs.sql
--! Included workers/workers.sql
create or replace view yoke.workers as
select w.id, w.hostname, w.pid, w.concurrency,
  (
    select count(*) from yoke_private.live_turns t where t.worker_id = w.id and t.status = 'running'
  )::integer as running_turns,
  w.listening, w.started_at, w.seen_at
from yoke_private.workers w
where w.seen_at > yoke_private.clock() - interval '10 seconds';

comment on view yoke.workers is 'The workers heard from in the last 10 seconds.';
comment on column yoke.workers.listening is
  'False when notifications do not reach the worker, so that it finds work by polling.';
call yoke_private.allow('app', 'yoke.workers');
--! EndIncluded workers/workers.sql
--! Included workers/tenant_workers.sql
create or replace function yoke.tenant_workers(tenant_id text)
returns table (id uuid, running_turns integer, listening boolean, started_at timestamptz, seen_at timestamptz)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select w.id, (
    select count(*) from yoke_private.live_turns t
    where t.worker_id = w.id and t.status = 'running' and t.tenant_id = tenant_workers.tenant_id
  )::integer, w.listening, w.started_at, w.seen_at
  from yoke.workers w order by w.started_at
$$;

comment on function yoke.tenant_workers is
  'yoke.workers as a tenant may see it: without hosts, and counting only its own turns.';
call yoke_private.allow('app', 'yoke.tenant_workers');
--! EndIncluded workers/tenant_workers.sql
--! Included workers/due_tasks.sql
-- The poll behind the notifications: the tasks that have work now, by name. Each task's folder answers for it, with a
-- function yoke_private.is_due_TASK(p_worker_id uuid) returns boolean. A null worker stands for any.
-- Write those in PL/pgSQL, which keeps its plans: the statement that calls them is planned on every heartbeat.
create or replace function yoke_private.due_tasks(p_worker_id uuid default null) returns text[]
language plpgsql stable as $$
declare
  v_checks text;
  v_due text[];
begin
  -- The prefix is one range of the catalogue's index on names.
  select string_agg(
    format('case when yoke_private.%I($1) then %L end', p.proname, substr(p.proname, length('is_due_') + 1)),
    ', ' order by p.proname
  )
  into v_checks
  from pg_proc p where p.proname like 'is\_due\_%' and p.pronamespace = 'yoke_private'::regnamespace;
  execute format('select array_remove(array[%s], null)', v_checks) into v_due using p_worker_id;
  return v_due;
end $$;
--! EndIncluded workers/due_tasks.sql
--! Included workers/turn_counts.sql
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
--! EndIncluded workers/turn_counts.sql
--! Included workers/jobs_add.sql
-- Queues a wake-up for each task. Its flag lets a worker that already runs the task leave the job to another.
create or replace function yoke_private.jobs_add(p_tasks text[], p_worker_id uuid) returns void
language plpgsql as $$
declare
  v_task_ids regclass := pg_get_serial_sequence('yoke_worker._private_tasks', 'id');
begin
  perform set_config('synchronous_commit', 'off', true);
  -- Every add_jobs call uses up one of these int4 values, even though the tasks exist.
  if pg_sequence_last_value(v_task_ids) > 1e9 then
    perform setval(v_task_ids, max(t.id)) from yoke_worker._private_tasks t;
  end if;
  perform yoke_worker.add_jobs(array(
    select row(task, null, null, null, 25, task || ':' || p_worker_id, null, array[task])::yoke_worker.job_spec
    from unnest(p_tasks) task
  ));
end $$;
--! EndIncluded workers/jobs_add.sql
--! Included workers/jobs_recover.sql
-- Deletes locked jobs that nothing runs, which Graphile Worker would keep for four hours.
create or replace function yoke_private.jobs_recover(p_job_pool text, p_running_tasks jsonb) returns void
language plpgsql as $$
begin
  delete from yoke_worker._private_jobs j where j.id = any (array(
    select v.id from yoke_worker._private_jobs v
    where v.locked_at < now() - interval '5 seconds' and (
      (v.locked_by = p_job_pool
        and not p_running_tasks ? (select t.identifier from yoke_worker._private_tasks t where t.id = v.task_id))
      or v.locked_by <> all (array(select w.job_pool from yoke_private.workers w))
    )
    for update skip locked
  ));
end $$;
--! EndIncluded workers/jobs_recover.sql
--! Included workers/turns_recover.sql
-- Frees the running turns that nobody works on: those of workers that are gone, and those that this worker
-- does not know it has, because the answer to its claim was lost.
create or replace function yoke_private.turns_recover(p_worker_id uuid, p_held uuid[]) returns void
language plpgsql as $$
declare
  v_turn record;
begin
  for v_turn in
    select t.id, t.fence, t.monologue_id, t.worker_id <> p_worker_id as crashed from yoke_private.live_turns t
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
    perform yoke_private.turn_release(
      t.id, 'queued', p_error => case when v_turn.crashed then 'its worker stopped answering' end,
      p_crashed => v_turn.crashed
    )
    from yoke_private.live_turns t
    where t.id = v_turn.id and t.fence = v_turn.fence and t.monologue_id = v_turn.monologue_id;
  end loop;
end $$;
--! EndIncluded workers/turns_recover.sql
--! Included workers/up_since.sql
-- When workers could first have been heard from again, after a restart, a crash or a failover of PostgreSQL.
create or replace function yoke_private.up_since() returns timestamptz
language plpgsql as $$
declare
  v_since timestamptz := (
    select u.since from yoke_private.uptime u where u.postmaster_started_at = pg_postmaster_start_time()
  );
begin
  if v_since is null then
    delete from yoke_private.uptime u where u.postmaster_started_at <> pg_postmaster_start_time();
    insert into yoke_private.uptime values (pg_postmaster_start_time()) on conflict do nothing;
  end if;
  return coalesce(v_since, yoke_private.now());
end $$;
--! EndIncluded workers/up_since.sql
--! Included workers/worker_heartbeat.sql
-- Says that a worker lives, recovers from those that do not, and polls. p_worker describes the worker, with the
-- `tasks` it runs and the `turns` it holds. `lost` lists those turns that were cancelled or taken from it.
create or replace function yoke_private.worker_heartbeat(
  p_worker jsonb, out due text[], out lost jsonb, out migration text
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_worker yoke_private.workers;
begin
  -- Nothing here is missed if a crash loses it.
  perform set_config('synchronous_commit', 'off', true);
  insert into yoke_private.workers as w (
    id, job_pool, hostname, pid, concurrency, listening, has_listened, steady_since, profile, agents
  )
  select p.id, p."jobPool", p.hostname, p.pid, p.concurrency, p.listening, p.listening,
    case when p."afterGap" then yoke_private.now() else '-infinity' end,
    coalesce(p.profile, ''), coalesce(p.agents, '{}')
  from jsonb_to_record(p_worker) p (
    id uuid, "jobPool" text, hostname text, pid integer, concurrency integer, listening boolean, "afterGap" boolean,
    profile text, agents jsonb
  )
  on conflict (id) do update set
    seen_at = yoke_private.now(), job_pool = excluded.job_pool, listening = excluded.listening,
    has_listened = w.has_listened or excluded.listening,
    -- A heartbeat that was held up on its way does not know that it comes after a gap.
    steady_since = case
      when w.seen_at < yoke_private.now() - interval '3 seconds' then yoke_private.now()
      else greatest(w.steady_since, excluded.steady_since)
    end
  returning w.* into v_worker;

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
    for update skip locked
  loop
    perform yoke_private.worker_remove(v_worker.id);
    -- Until the kernel gave them up, a statement left half sent would hold its locks, and a listener that reads
    -- nothing would fill the server's queue of notifications.
    perform pg_terminate_backend(a.pid) from pg_stat_activity a
    -- A restored copy of the database still lists the workers of the original.
    where a.datname = current_database() and a.usename = current_user and (
      (a.application_name = 'yoke worker ' || v_worker.id and a.xact_start is not null)
      or (a.application_name = 'yoke listener ' || v_worker.id and v_worker.has_listened)
    );
  end loop;
end $$;
--! EndIncluded workers/workers_reap.sql

--! Included deploys/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.declined_turns',
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.declined_turns d where d.join_id = any (scope.join_ids);
  $$,
  p_on_tenant_delete => 'by_tenant_id',
  p_export => 'none'
);
--! EndIncluded deploys/table_rules.sql
--! Included deploys/changes.sql
create type yoke_private.decline_change as (
  "turnId" uuid, cause text, notice text, "definitionVersion" integer, tool text, defers boolean
);

-- settings are the agent's respond and maxChainTurns.
create type yoke_private.regate_change as ("turnId" uuid, settings jsonb);
--! EndIncluded deploys/changes.sql
--! Included deploys/is_open_to.sql
create or replace function yoke_private.has_declined(p_turn_id uuid, p_fence integer, p_profile text) returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from yoke_private.declined_turns d
    where d.turn_id = p_turn_id and d.fence = p_fence and p_profile = any (d.profiles)
  );
end $$;

-- Whether a worker of this profile may claim a queued turn. A turn that was never claimed needs no lookup.
create or replace function yoke_private.is_open_to(p_turn_id uuid, p_fence integer, p_profile text) returns boolean
language sql stable
return p_fence = 0 or not yoke_private.has_declined(p_turn_id, p_fence, p_profile);
--! EndIncluded deploys/is_open_to.sql
--! Included deploys/recorded_settings.sql
-- The settings that ingestion and egress act on, by agent name: those of the newest worker whose file has the agent.
create or replace function yoke_private.recorded_settings() returns jsonb
language plpgsql stable as $$
declare
  v_settings jsonb := '{}';
  v_worker record;
begin
  for v_worker in select w.agents from yoke_private.workers w order by w.started_at loop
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
  when exists (select from yoke_private.tools supplied where supplied.name = any (d.tools)) or d.agent_version <> (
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
cross join (
  select array_agg(distinct w.profile) as profiles, min(w.started_at) as up_since from yoke_private.workers w
) fleet;
--! EndIncluded deploys/decline_verdicts.sql
--! Included deploys/declined_turn_settle.sql
-- Acts on the verdict for a declined turn, whose monologue is locked.
create or replace function yoke_private.declined_turn_settle(p_turn_id uuid) returns void
language plpgsql as $$
declare
  v yoke_private.decline_verdicts;
  v_error text;
begin
  select * into v from yoke_private.decline_verdicts d where d.turn_id = p_turn_id;
  v_error := 'No running worker can take this turn. ' || v.cause;
  if v.verdict = 'park' then
    -- Out of the way of claims, with its cause on show.
    update yoke_private.live_turns t set run_at = yoke_private.clock() + interval '15 minutes', error = v_error
    where t.id = p_turn_id;
    update yoke_private.declined_turns d set unknown_since = yoke_private.clock() where d.turn_id = p_turn_id;
  elsif v.verdict = 'fail' then
    perform yoke_private.turn_stop(t, 'failed', v_error || ' (waited 15 minutes)', v.notice)
    from yoke_private.live_turn_by_id(p_turn_id) t;
  elsif v.verdict in ('offer', 'forget') then
    update yoke_private.live_turns t set run_at = t.created_at, error = null
    from yoke_private.declined_turns d where t.id = p_turn_id and d.turn_id = p_turn_id and t.fence = d.fence;
    update yoke_private.declined_turns d set unknown_since = null where d.turn_id = p_turn_id;
    perform yoke_private.wake('processor');
  end if;
  delete from yoke_private.declined_turns d where d.turn_id = p_turn_id and v.verdict in ('fail', 'forget');
end $$;
--! EndIncluded deploys/declined_turn_settle.sql
--! Included deploys/declined_turns_review.sql
-- Brings declined turns up to date with the workers that are running. True if there may be more.
create or replace function yoke_private.declined_turns_review() returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_settled integer;
begin
  perform yoke_private.declined_turn_settle(due.turn_id) from (
    -- `offset 0` puts the verdict before the lock.
    select d.turn_id from (select * from yoke_private.decline_verdicts d where d.verdict is not null offset 0) d
    where exists (
      select from yoke_private.declined_turns own where own.turn_id = d.turn_id for update skip locked
    ) and (
      d.monologue_id is null
      or exists (select from yoke.conversations c where c.id = d.monologue_id for no key update skip locked)
    )
    limit 200
  ) due;
  get diagnostics v_settled = row_count;
  return v_settled = 200;
end $$;

call yoke_private.pin_plans('yoke_private.declined_turns_review');
--! EndIncluded deploys/declined_turns_review.sql
--! Included deploys/is_due_declined.sql
-- The review reads every declined turn, which is too much for a heartbeat, so it is due while there is any.
create or replace function yoke_private.is_due_declined(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.declined_turns);
end $$;
--! EndIncluded deploys/is_due_declined.sql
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
    where c.turn_id = v."turnId" and c.status = 'running' and c.kind <> 'external';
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
--! Included deploys/apply_regate.sql
-- Decides again on the input that was copied before any worker knew its agent. A turn that thereby loses all its input
-- should never have started, and ends without a trace.
create or replace function yoke_private.apply_regate(p_changes jsonb) returns void
language plpgsql as $$
declare
  v record;
begin
  for v in
    select t.id, t.monologue_id, t.steps, c.settings,
      (select i from yoke.actor_instances i where i.actor_id = j.actor_id) as agent,
      (select p.metadata from yoke.participants p where p.id = j.forum_participant_id) as stint
    from jsonb_populate_recordset(null::yoke_private.regate_change, p_changes) c,
      yoke_private.live_turn_by_id(c."turnId") t, yoke_private.join_by_id(t.join_id) j
  loop
    update yoke.messages m set trace = m.trace - 'gateGuessed', (gate, turn_id) = (
      select coalesce(g.gate, m.gate), case when coalesce(g.gate, 'answer') = 'answer' then m.turn_id end
      from (select (
        select yoke_private.gate(
          source, m.trace @> '{"authorKind": "agent"}', v.agent, v.stint, jsonb_build_object((v.agent).name, v.settings)
        )
        from yoke_private.message_by_id((m.body #>> '{meta,sourceMessageId}')::uuid) source
        where m.gate = 'answer' and coalesce(m.turn_id, v.id) = v.id
      ) as gate) g
    )
    where m.conversation_id = v.monologue_id and m.trace ? 'gateGuessed';
    update yoke.conversations c set erasures = c.erasures + 1 where c.id = v.monologue_id;

    -- Before its first step, all of a turn's input is still in this monologue.
    update yoke_private.live_turns t set (requester_actor_id, only_chores) = (
      select case when count(distinct input.asker_id) = 1 and every(input.asker_id is not null)
        then min(input.asker_id::text)::uuid end, count(*) = 0
      from yoke.messages m, yoke_private.asker(m.body, m.trace) input (asker_id)
      where m.conversation_id = v.monologue_id and m.turn_id = v.id and m.gate = 'answer'
    )
    where t.id = v.id and v.steps = 0;
    perform yoke_private.chore_finish(v.id, null);
  end loop;
end $$;
--! EndIncluded deploys/apply_regate.sql

--! Included drafts/table_rules.sql
-- Neither table has a foreign key, so a row that was written as its forum went is left for the tenant to take.
call yoke_private.declare_table(
  'yoke_private.draft_chunks', p_position => 400,
  p_on_erase => $$
    -- The draft of a step that is over repeats that step's text.
    delete from yoke_private.draft_chunks d
    where d.turn_id = any (scope.turn_ids)
      and (select t.steps from yoke_private.live_turns t where t.id = d.turn_id) is distinct from d.steps;
  $$,
  p_on_forum_delete => $$
    delete from yoke_private.draft_chunks d where d.forum_id = any (scope.forum_ids);
  $$,
  p_on_tenant_delete => 'by_tenant_id',
  p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.watched_forums', p_position => 410,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.watched_forums w where w.forum_id = any (scope.forum_ids);
  $$,
  p_on_tenant_delete => 'by_tenant_id',
  p_export => 'none'
);
--! EndIncluded drafts/table_rules.sql
--! Included drafts/conversation_poll_activity.sql
create or replace function yoke.conversation_poll_activity(watches jsonb)
returns table (
  item integer, last_seq integer, erasures integer, erased_seqs jsonb, viewers_gone jsonb, turns jsonb, drafts jsonb
)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.forums_watch(array(select (w ->> 'conversationId')::uuid from jsonb_array_elements(watches) w));
  -- One statement, so that a draft is gone only once last_seq covers the message that took its place.
  return query
    select (w.position - 1)::integer, c.last_seq, c.erasures,
      case when c.erasures <> w.erasures then (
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
          offset 0
        ) d
        where d.draft is not null
      )
    from rows from (jsonb_to_recordset(watches) as (
      "tenantId" text, "conversationId" uuid, "branchId" uuid, "viewerActorIds" uuid[], erasures integer, drafts jsonb
    )) with ordinality w (tenant_id, conversation_id, branch_id, viewer_actor_ids, erasures, drafts, position),
    -- Each `limit 1` makes a join one lookup by key, and `offset 0` lists the turns once for both their uses.
    lateral (select * from yoke.conversations c where c.id = w.conversation_id and c.tenant_id = w.tenant_id limit 1) c,
    lateral (
      select array(
        select jsonb_build_object('id', t.id, 'participantId', j.forum_participant_id, 'status', t.status)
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
  'watches is [{tenantId, conversationId, branchId, viewerActorIds, erasures, drafts}], and item counts them from 0. '
  'A conversation that is gone gives no row.';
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
--! Included drafts/drafts_prune.sql
-- Deletes the drafts of steps that are over, and the claims of servers that have stopped watching.
create or replace function yoke_private.drafts_prune() returns void
language plpgsql as $$
begin
  delete from yoke_private.draft_chunks c where c.ctid = any (array(
    select old.ctid from yoke_private.draft_chunks old
    where (old.turn_id, old.fence, old.steps) in (
      select d.turn_id, d.fence, d.steps from (select distinct turn_id, fence, steps from yoke_private.draft_chunks) d
      where (
        select t.fence = d.fence and t.steps = d.steps from yoke_private.live_turns t where t.id = d.turn_id
      ) is not true
    )
    for update of old skip locked
  ));
  delete from yoke_private.watched_forums w where w.ctid = any (array(
    select old.ctid from yoke_private.watched_forums old where old.until < yoke_private.now() for update skip locked
  ));
end $$;
--! EndIncluded drafts/drafts_prune.sql
--! Included drafts/drafts_write.sql
-- Stores the next chunk of each of a worker's drafts, and returns the drafts that someone is watching.
-- Position 0 replaces the turn's earlier draft. A chunk without text only asks whether anyone is watching.
create or replace function yoke_private.drafts_write(p_chunks jsonb) returns uuid[]
language plpgsql set lock_timeout = '1s' as $$
declare
  v_chunks yoke_private.draft_chunks[] := array(
    select c from jsonb_populate_recordset(null::yoke_private.draft_chunks, p_chunks) c
    where (select t.fence = c.fence and t.steps = c.steps from yoke_private.live_turns t where t.id = c.turn_id)
  );
begin
  delete from yoke_private.draft_chunks old
  where old.turn_id = any (array(select c.turn_id from unnest(v_chunks) c where c.position = 0));
  v_chunks := array(
    select c from unnest(v_chunks) c
    -- `offset 0` makes it one probe for each chunk, where a join could read every watched forum.
    where exists (
      select from yoke_private.watched_forums w where w.forum_id = c.forum_id and w.until > yoke_private.now() offset 0
    )
  );
  insert into yoke_private.draft_chunks select * from unnest(v_chunks) c where c.text <> '';
  return array(select c.draft_id from unnest(v_chunks) c);
end $$;

call yoke_private.pin_plans('yoke_private.drafts_write');
--! EndIncluded drafts/drafts_write.sql
--! Included drafts/forums_watch.sql
-- Keeps each forum claimed as watched for at least 10 more seconds. It never waits, even for another server.
create or replace function yoke_private.forums_watch(p_forum_ids uuid[]) returns void
language plpgsql as $$
declare
  v_lapsing uuid[] := array(
    select distinct id from unnest(p_forum_ids) id
    -- `offset 0` makes it one probe for each forum, where a join could read every watched forum.
    where not exists (
      select from yoke_private.watched_forums w
      where w.forum_id = id and w.until > yoke_private.now() + interval '10 seconds' offset 0
    )
  );
begin
  if v_lapsing = '{}' then
    return;
  end if;
  delete from yoke_private.watched_forums w where w.ctid = any (array(
    select old.ctid from yoke_private.watched_forums old
    where old.forum_id = any (v_lapsing) and old.until < yoke_private.now() for update skip locked
  ));
  insert into yoke_private.watched_forums (tenant_id, forum_id, until)
  select c.tenant_id, c.id, yoke_private.clock() + interval '20 seconds' from yoke.conversations c
  where c.id = any (v_lapsing) and c.join_id is null
  on conflict do nothing;
end $$;
--! EndIncluded drafts/forums_watch.sql

--! Included erasure/conversation_delete.sql
create or replace function yoke.conversation_delete(tenant_id text, conversation_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  if (yoke_private.find_conversation(tenant_id, conversation_id)).join_id is not null then
    raise exception 'conversation % is a monologue: it is deleted with its forum', conversation_id
      using errcode = 'YK400';
  end if;
  perform yoke_private.lock_forum(tenant_id, conversation_id);
  v_ids := conversation_id || array(select o.id from yoke.monologues o where o.conversation_id = conversation_id);
  perform yoke_private.erase_mirrors(tenant_id, v_ids);
  -- The locks wait out mirrors that are being posted. They come second, because such a post holds a forum that the
  -- first pass may need.
  perform from yoke.messages m where m.conversation_id = any (v_ids) for update;
  perform yoke_private.erase_mirrors(tenant_id, v_ids);
  perform yoke_private.forums_drop(array[conversation_id]);
end $$;

comment on function yoke.conversation_delete is
  'Deletes a forum with its monologues, turns, stream rows and the blobs that nothing else uses. '
  'Mirrors of its messages elsewhere become tombstones.';
call yoke_private.allow('app', 'yoke.conversation_delete');
call yoke_private.pin_plans('yoke.conversation_delete');
--! EndIncluded erasure/conversation_delete.sql
--! Included erasure/conversation_erase_message.sql
create or replace function yoke.conversation_erase_message(tenant_id text, message_id uuid)
returns setof yoke.messages rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.erase(tenant_id, array[(yoke_private.find_message(tenant_id, message_id)).id]);
  return next yoke_private.find_message(tenant_id, message_id);
end $$;

comment on function yoke.conversation_erase_message is
  'Turns a message into a tombstone, along with its edits, copies and mirrors and the summaries that may hold it. '
  'Blobs that nothing else uses are deleted.';
call yoke_private.allow('app', 'yoke.conversation_erase_message');
call yoke_private.pin_plans('yoke.conversation_erase_message');
--! EndIncluded erasure/conversation_erase_message.sql
--! Included erasure/erase.sql
-- Turns messages, and all that repeat them, into tombstones. Then each table does what it has declared.
create or replace function yoke_private.erase(p_tenant_id text, p_message_ids uuid[]) returns void
language plpgsql as $$
declare
  v_ids uuid[] := yoke_private.erasure_lock(p_tenant_id, p_message_ids);
  v_erased yoke.messages[];
  v_turn_ids uuid[];
  v_scope yoke_private.removal_scope;
begin
  with erased as (
    update yoke.messages m set
      body = '{"parts": []}', erased_at = yoke_private.clock(), trace = m.trace - 'author',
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
--! EndIncluded erasure/erase.sql
--! Included erasure/erase_mirrors.sql
-- Erases the mirrors that other conversations hold of these conversations' messages.
create or replace function yoke_private.erase_mirrors(p_tenant_id text, p_conversation_ids uuid[]) returns void
language plpgsql as $$
declare
  v_mirror_ids uuid[] := array(
    select r.message_id from yoke.message_relations r
    where r.target_message_id = any (array(
      select m.id from yoke.messages m where m.conversation_id = any (p_conversation_ids)
    ))
      and r.relation_type = 'mirror'
      and (
        select m.erased_at is null and m.conversation_id <> all (p_conversation_ids)
        from yoke.messages m where m.id = r.message_id
      )
  );
begin
  if v_mirror_ids <> '{}' then
    perform yoke_private.erase(p_tenant_id, v_mirror_ids);
  end if;
end $$;
--! EndIncluded erasure/erase_mirrors.sql
--! Included erasure/erasure_reach.sql
-- These messages and all that repeat them: originals, copies, edits, mirrors, and the summaries written after a copy.
create or replace function yoke_private.erasure_reach(p_message_ids uuid[]) returns uuid[]
language plpgsql stable as $$
declare
  v_ids uuid[];
begin
  with recursive reached (id) as (
    select unnest(p_message_ids)
    union
    select linked.id from reached r, lateral (
      select m.source_message_id from yoke.messages m where m.id = r.id and m.source_message_id is not null
      union all
      select m.id from yoke.messages m where m.source_message_id = r.id
      union all
      select l.message_id from yoke.message_relations l
      where l.target_message_id = r.id and l.relation_type in ('edit', 'mirror')
      union all
      -- The firing of a follow-up repeats the input of the call that scheduled it.
      select m.id from yoke_private.tool_calls c
        join yoke_private.follow_ups f on f.call_id = c.id
        join yoke.conversations monologue on monologue.join_id = f.join_id
        join yoke.messages m on m.conversation_id = monologue.id and m.trace ->> 'scheduleId' = f.call_id::text
      where c.message_id = r.id
      union all
      -- Each summary is written from the one before, so one step at a time reaches them all.
      select (
        select s.id from yoke.messages s where s.seq = 1 and s.conversation_id = (
          select later.id from yoke.conversations later
          where later.join_id = c.join_id and later.generation = c.generation + 1
        )
      )
      from yoke.conversations c where c.id = (
        select m.conversation_id from yoke.messages m where m.id = r.id and m.in_monologue
      )
    ) linked (id)
    where linked.id is not null
  )
  select array_agg(r.id) into v_ids from reached r;
  return v_ids;
end $$;
--! EndIncluded erasure/erasure_reach.sql
--! Included erasure/forums_drop.sql
-- Deletes locked forums with their monologues, as each table has declared.
create or replace function yoke_private.forums_drop(p_forum_ids uuid[]) returns void
language plpgsql as $$
declare
  v_scope yoke_private.removal_scope;
begin
  v_scope.forum_ids := p_forum_ids;
  v_scope.join_ids := array(select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids));
  v_scope.conversation_ids := p_forum_ids
    || array(select c.id from yoke.conversations c where c.join_id = any (v_scope.join_ids));
  perform yoke_private.rules_apply('on_forum_delete', v_scope);
  perform yoke_private.wake('heartbeat');
end $$;
--! EndIncluded erasure/forums_drop.sql
--! Included erasure/tenant_delete.sql
create or replace function yoke.tenant_delete(tenant_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_forum_ids uuid[] := array(
    select c.id from yoke.conversations c where c.tenant_id = tenant_id and c.join_id is null order by c.id
  );
  v_scope yoke_private.removal_scope;
  v_table_name text;
begin
  perform yoke_private.check_name('tenant_id', tenant_id);
  perform yoke_private.lock_forum(tenant_id, id) from unnest(v_forum_ids) id;
  perform yoke_private.forums_drop(v_forum_ids);
  v_scope.tenant_id := tenant_id;
  perform yoke_private.rules_apply('on_tenant_delete', v_scope);
  -- A table that has declared nothing is not forgotten.
  for v_table_name in select u.table_name from yoke_private.undeclared_tables() u where u.has_tenant_id order by 1 loop
    begin
      execute format('delete from %s where tenant_id = $1', v_table_name) using tenant_id;
    exception when undefined_table then
      null; -- An upgrade has just dropped it.
    end;
  end loop;
end $$;

comment on function yoke.tenant_delete is 'Deletes everything that Yoke holds for a tenant.';
call yoke_private.allow('app', 'yoke.tenant_delete');
call yoke_private.pin_plans('yoke.tenant_delete');
--! EndIncluded erasure/tenant_delete.sql
--! Included erasure/rules_in_order.sql
-- The tables' rules, in the order in which they apply.
create or replace function yoke_private.rules_in_order() returns setof yoke_private.table_rules
language plpgsql stable as $$
begin
  return query select * from yoke_private.table_rules r order by r.position, r.table_name collate "C";
  -- A schema that was copied without its rows must not report as removed what is still there.
  if not found then
    raise exception 'yoke_private.table_rules is empty, so Yoke cannot tell what its tables hold'
      using hint = 'Restore its rows from a database that `yoke migrate` made.';
  end if;
end $$;
--! EndIncluded erasure/rules_in_order.sql
--! Included erasure/rules_apply.sql
-- Does what each table has declared for an event: 'on_erase', 'on_forum_delete' or 'on_tenant_delete'.
create or replace function yoke_private.rules_apply(p_event text, p_scope yoke_private.removal_scope) returns void
language plpgsql as $$
declare
  v_table_name text;
  v_rule text;
begin
  for v_table_name, v_rule in
    select r.table_name, case p_event
      when 'on_erase' then r.on_erase
      when 'on_forum_delete' then r.on_forum_delete
      when 'on_tenant_delete' then r.on_tenant_delete
    end
    from yoke_private.rules_in_order() with ordinality r order by r.ordinality
  loop
    if v_rule = 'custom' then
      execute format('select * from %s($1)', yoke_private.rule_function(v_table_name, p_event))
      into p_scope using p_scope;
    elsif v_rule = 'by_tenant_id' then
      execute format('delete from %s where tenant_id = $1', v_table_name) using p_scope.tenant_id;
    end if;
  end loop;
end $$;
--! EndIncluded erasure/rules_apply.sql
--! Included erasure/undeclared_tables.sql
-- The tables that have not called yoke_private.declare_table. There should be none.
create or replace function yoke_private.undeclared_tables() returns table (table_name text, has_tenant_id boolean)
language sql stable as $$
  select t.name, exists (select from pg_attribute a where a.attrelid = c.oid and a.attname = 'tenant_id')
  from pg_class c, format('%s.%I', c.relnamespace::regnamespace, c.relname) t (name)
  where c.relnamespace in ('yoke'::regnamespace, 'yoke_private'::regnamespace)
    and c.relkind in ('r', 'p') and not c.relispartition
    and not exists (select from yoke_private.table_rules r where r.table_name = t.name)
$$;
--! EndIncluded erasure/undeclared_tables.sql
--! Included erasure/tenant_rows.sql
-- Every row that an export of a tenant holds, table by table. It is stable, so all are from one snapshot.
create or replace function yoke_private.tenant_rows(p_tenant_id text) returns table (table_name text, data jsonb)
language plpgsql stable as $$
declare
  v_rule yoke_private.table_rules;
begin
  perform yoke_private.check_name('tenant_id', p_tenant_id);
  for v_rule in select * from yoke_private.rules_in_order() loop
    continue when v_rule.export_condition is null;
    return query execute
      format('select $2, to_jsonb(t.*) from %s t where (%s)', v_rule.table_name, v_rule.export_condition)
      using p_tenant_id, v_rule.table_name;
  end loop;
end $$;
--! EndIncluded erasure/tenant_rows.sql

--! Included explain/explain_gate.sql
-- What a monologue made of an input.
create or replace function yoke_private.explain_gate(p_input yoke.messages) returns text
language sql stable
return case p_input.gate
  when 'answer' then case
    when p_input.trace ->> 'note' = 'timer' then 'A timer fired, which calls for an answer.'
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
  from yoke_private.outbox o
  left join lateral (
    select h.id from yoke_private.outbox h
    where h.stage = p_stage and h.join_id = p_join_id and h.retry_at is not null order by h.id limit 1
  ) blocker on true
  where o.stage = p_stage and o.join_id = p_join_id and o.message_id = p_message_id
$$;
--! EndIncluded explain/explain_outbox.sql
--! Included explain/explain_absence.sql
-- Why an agent has no copy of a forum message.
create or replace function yoke_private.explain_absence(p_message yoke.messages, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
begin
  return query select * from yoke_private.explain_outbox('ingestion', p_join.id, p_message.id);
  if found then
    return;
  end if;
  return query
    select p_message.created_at, 'not_copied', case
      when p.left_at < p_message.created_at then 'The agent had left the forum.'
      when p_message.erased_at is not null then 'It was erased before the agent read it.'
      when yoke_private.portable_parts(p_message.body, true) is null
        then 'It has no text or media, so there was nothing to copy.'
      when p.joined_at > p_message.created_at
        then 'It is older than the history that the agent was given when it joined.'
      else 'Its copy was given up with set_aside_discard.'
    end, null::uuid, p_message.id
    from yoke.participants p where p.id = p_join.forum_participant_id;
end $$;
--! EndIncluded explain/explain_absence.sql
--! Included explain/explain_calls.sql
-- The tool calls of one step, and who decided on them.
create or replace function yoke_private.explain_calls(p_step_id uuid) returns setof yoke_private.finding
language sql stable as $$
  select f.at, f.event, f.detail, c.turn_id, c.message_id
  -- `offset 0` finds the step's calls first, where the order would walk every call by id.
  from (select * from yoke_private.tool_calls c where c.message_id = p_step_id offset 0) c, lateral (
    select coalesce(c.decided_at, c.created_at), 'approval', c.name || case c.decision
      when 'pending' then format(' is waiting for approval, as call %s.', c.id)
      when 'expired' then ' was not approved in time.'
      when 'cancelled' then ' was cancelled before anyone decided.'
      else format(' was %s by %s', c.decision, c.decided_by) || coalesce(': ' || c.reason, '.')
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
--! Included explain/explain_deliveries.sql
-- What bridges have done with a forum message.
create or replace function yoke_private.explain_deliveries(p_message yoke.messages) returns setof yoke_private.finding
language sql stable as $$
  select coalesce(d.finished_at, d.created_at), 'delivery',
    format('%s: %s. Attempts: %s.', d.bridge, d.status, d.attempts) || coalesce(' Error: ' || d.error, ''),
    p_message.turn_id, p_message.id
  from yoke.deliveries d
  where d.conversation_id = p_message.conversation_id and d.message_id = p_message.id
    and d.event_type = 'conversation.message.posted'
  order by d.bridge
$$;
--! EndIncluded explain/explain_deliveries.sql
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
  if not found and yoke_private.portable_parts(p_message.body, false) is not null then
    return query select p_message.created_at, 'withheld', 'The text was kept from the forum, because ' || case
      when p_message.trace ->> 'withheld' = 'paused' then 'the agent was paused.'
      when p_message.trace ->> 'withheld' = 'left' then 'the agent left.'
      when p_message.trace ? 'withheld' then 'the turn was cancelled.'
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
        (m.turn_id = p_turn_id and m.gate is null and m.author_participant_id is not null)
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
    elsif v_message.trace ->> 'note' = 'failure' then
      return next (
        v_message.created_at, 'notice', 'The failure notice was written.', p_turn_id, v_message.id
      )::yoke_private.finding;
    else
      v_steps := v_steps + 1;
      return next (v_message.created_at, 'step', format(
        'Step %s used %s input and %s output tokens.',
        v_steps, coalesce(v_message.trace ->> 'inputTokens', '0'), coalesce(v_message.trace ->> 'outputTokens', '0')
      ), p_turn_id, v_message.id)::yoke_private.finding;
    end if;
    v_spoke := v_spoke or v_message.erased_at is not null
      or yoke_private.portable_parts(v_message.body, false) is not null;
    return query select * from yoke_private.explain_text(v_message, p_join);
    return query select * from yoke_private.explain_calls(v_message.id);
  end loop;

  return next (coalesce(v_turn.finished_at, yoke_private.clock()), 'turn_' || v_turn.status, concat_ws(' ',
    case v_turn.status
      when 'queued' then case
        when exists (select from yoke_private.live_turn_by_id(p_turn_id) t where t.failures + t.crashes > 0)
          and v_turn.error is not null then 'The step will be tried again.'
        else 'The turn is waiting for a worker.'
      end
      when 'running' then 'The turn is running.'
      when 'waiting' then 'The turn is waiting for an approval or an external tool.'
      when 'done' then case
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
--! Included explain/explain_join.sql
-- What one agent made of a message.
create or replace function yoke_private.explain_join(p_message yoke.messages, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_copies yoke.messages[];
  v_input yoke.messages;
begin
  -- Each compaction may carry the input on, and the last copy is the one that a turn takes.
  with recursive copies (message, depth) as (
    select p_message, 0
    union all
    select m, c.depth + 1 from copies c join yoke.messages m on m.source_message_id = (c.message).id
    where (select o.join_id from yoke.conversations o where o.id = m.conversation_id) = p_join.id
  )
  select array_agg(c.message order by c.depth) into v_copies from copies c where (c.message).in_monologue;
  v_input := v_copies[cardinality(v_copies)];

  if p_message.author_participant_id = p_join.forum_participant_id
    or (p_message.in_monologue and p_message.gate is null) then
    v_input := p_message;
    return next (
      p_message.created_at, 'own', 'It is the agent''s own work.', p_message.turn_id, p_message.id
    )::yoke_private.finding;
  elsif v_input.id is null then
    return query select * from yoke_private.explain_absence(p_message, p_join);
  else
    return next (
      v_copies[1].created_at, v_input.gate, yoke_private.explain_gate(v_input), v_input.turn_id, v_copies[1].id
    )::yoke_private.finding;
  end if;

  if v_input.turn_id is not null then
    return query select * from yoke_private.explain_turn(v_input.turn_id, p_join);
  elsif v_input.gate = 'answer' then
    return query
      select v_copies[1].created_at, 'held', format(case
        when v_input.trace ->> 'heldBy' = t.id::text
          then 'It is a follow-up, held until the turn before it ends. That turn is %s.'
        else 'It joins the turn under way at its next step. That turn is %s.'
      end, t.status), t.id, v_input.id
      from yoke_private.live_turns t where t.monologue_id = p_join.monologue_id;
  end if;
end $$;
--! EndIncluded explain/explain_join.sql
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
    select i.name, f.at, f.event, f.detail, j.actor_id, f.turn_id, f.message_id
    from yoke_private.joins j join yoke.actor_instances i on i.actor_id = j.actor_id,
      yoke_private.explain_join(v_message, j) with ordinality f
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

--! Included keys/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.api_keys', p_position => 850,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.actor_tokens', p_position => 860,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);
--! EndIncluded keys/table_rules.sql
--! Included keys/key_authenticate.sql
create or replace function yoke.key_authenticate(hashes bytea[])
returns table (item integer, tenant_id text, key_id uuid, actor_id uuid, expires_at timestamptz)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
  return query
    select (h.position - 1)::integer, c.*
    -- `limit 1` spares a key the lookup among tokens.
    from unnest(hashes) with ordinality h (hash, position), lateral (
      select k.tenant_id, k.id, null::uuid, null::timestamptz from yoke_private.api_keys k
      where k.secret_hash = h.hash and k.revoked_at is null
      union all
      select t.tenant_id, t.key_id, t.actor_id, t.expires_at from yoke_private.actor_tokens t
      where t.secret_hash = h.hash and t.expires_at > yoke_private.now()
        and (select k.revoked_at is null from yoke_private.api_keys k where k.id = t.key_id)
      limit 1
    ) c;
end $$;

comment on function yoke.key_authenticate is
  'Who holds the keys and tokens with these SHA-256 hashes. '
  'item counts them from 0, and one that is not valid now gives no row.';
call yoke_private.allow('app', 'yoke.key_authenticate');
call yoke_private.pin_plans('yoke.key_authenticate');
--! EndIncluded keys/key_authenticate.sql
--! Included keys/key_create.sql
create or replace function yoke.key_create(tenant_id text, name text default null)
returns table (id uuid, key text) rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  key := yoke_private.new_secret('yoke_key_');
  insert into yoke_private.api_keys as k (tenant_id, name, hint, secret_hash)
  values (
    yoke_private.check_name('tenant_id', tenant_id),
    case when name is not null then yoke_private.check_name('name', name) end,
    left(key, 15), sha256(convert_to(key, 'utf8'))
  )
  returning k.id into id;
  return next;
end $$;

comment on function yoke.key_create is 'Makes a key that opens the whole tenant over HTTP. It cannot be read again.';
call yoke_private.allow('app', 'yoke.key_create');
--! EndIncluded keys/key_create.sql
--! Included keys/key_mint_token.sql
create or replace function yoke.key_mint_token(
  tenant_id text, key_id uuid, actor_id uuid, lifetime interval default '1 hour'
)
returns table (token text, expires_at timestamptz) rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_is_agent boolean := (select a.is_agent from yoke.actors a where a.id = actor_id and a.tenant_id = tenant_id);
begin
  if lifetime is null or lifetime not between interval '1 second' and interval '24 hours' then
    raise exception 'a token''s lifetime must be between 1 second and 24 hours' using errcode = 'YK400';
  end if;
  if not exists (
    select from yoke_private.api_keys k where k.id = key_id and k.tenant_id = tenant_id and k.revoked_at is null
  ) then
    raise exception 'key % was not found, or is revoked', key_id using errcode = 'YK404';
  end if;
  if v_is_agent is null then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  if v_is_agent then
    raise exception 'actor % is an agent, and a token for it would open its monologues', actor_id
      using errcode = 'YK400';
  end if;

  -- Each new token clears away more than one that has expired, so they never pile up.
  delete from yoke_private.actor_tokens t where t.secret_hash = any (array(
    select old.secret_hash from yoke_private.actor_tokens old
    where old.key_id = key_id and old.expires_at < yoke_private.now() limit 10 for update skip locked
  ));
  token := yoke_private.new_secret('yoke_token_');
  expires_at := yoke_private.clock() + lifetime;
  insert into yoke_private.actor_tokens (secret_hash, tenant_id, key_id, actor_id, expires_at)
  values (sha256(convert_to(token, 'utf8')), tenant_id, key_id, actor_id, expires_at);
  return next;
end $$;

comment on function yoke.key_mint_token is
  'Makes a token with which one actor can do over HTTP what a member can, until it expires or its key is revoked.';
call yoke_private.allow('app', 'yoke.key_mint_token');
call yoke_private.pin_plans('yoke.key_mint_token');
--! EndIncluded keys/key_mint_token.sql
--! Included keys/key_revoke.sql
create or replace function yoke.key_revoke(tenant_id text, key_id uuid) returns setof yoke.keys rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  update yoke_private.api_keys k set revoked_at = coalesce(k.revoked_at, yoke_private.now())
  where k.id = key_id and k.tenant_id = tenant_id;
  if not found then
    raise exception 'key % was not found', key_id using errcode = 'YK404';
  end if;
  delete from yoke_private.actor_tokens t where t.key_id = key_id;
  return query select * from yoke.keys k where k.id = key_id;
end $$;

comment on function yoke.key_revoke is
  'Ends a key, with the tokens that it minted and the streams that they hold open.';
call yoke_private.allow('app', 'yoke.key_revoke');
--! EndIncluded keys/key_revoke.sql

--! Included refusals/changes.sql
create type yoke_private.refusal_change as ("turnId" uuid, seqs integer[]);
--! EndIncluded refusals/changes.sql
--! Included refusals/apply_refusal.sql
-- Marks the messages that the provider refuses, so that prompts and summaries have a note in their place.
create or replace function yoke_private.apply_refusal(p_changes jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.messages_mark(
    array(select m.id from yoke.messages m where m.conversation_id = t.monologue_id and m.seq = any (c.seqs)),
    '{"refused": true}'
  )
  from jsonb_populate_recordset(null::yoke_private.refusal_change, p_changes) c,
    yoke_private.live_turn_by_id(c."turnId") t;
end $$;
--! EndIncluded refusals/apply_refusal.sql
--! Included refusals/monologue_unseen.sql
-- The input and tool results that no stored step has seen,
-- other than those which this turn or a later one is to answer.
create or replace function yoke_private.monologue_unseen(p_monologue_id uuid, p_turn_id uuid, p_last_seq integer)
returns integer[]
language sql stable as $$
  select coalesce(array_agg(m.seq order by m.seq), '{}')
  from yoke.messages m left join (
    select (s.trace ->> 'sawSeq')::integer as saw_seq, s.turn_id from yoke.messages s
    where s.conversation_id = p_monologue_id and s.trace ? 'sawSeq' order by s.seq desc limit 1
  ) step on true
  where m.conversation_id = p_monologue_id and m.seq <= p_last_seq and m.erased_at is null
    and (m.seq > coalesce(step.saw_seq, 0) or (m.trace ->> 'heldBy')::uuid = step.turn_id)
    and coalesce(m.turn_id <> p_turn_id, m.gate is distinct from 'answer')
    and not coalesce(m.trace, '{}') ?| '{sawSeq,refused}'
    and coalesce(m.trace ->> 'note', '') not in ('summary', 'failure')
$$;
--! EndIncluded refusals/monologue_unseen.sql

--! Included schedules/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.schedules', p_position => 250,
  p_on_erase => $$
    -- A follow-up's prompt is the input of the call that scheduled it.
    delete from yoke_private.schedules s
    where s.id = any (array(select c.id from yoke_private.tool_calls c where c.message_id = any (scope.message_ids)));
  $$,
  p_on_forum_delete => 'cascade',
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.follow_ups',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
--! EndIncluded schedules/table_rules.sql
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
  and s.join_id <> all (array(
    select distinct o.join_id from yoke_private.outbox o where o.stage = 'ingestion' and o.gate = 'history'
  ));
--! EndIncluded schedules/due_schedules.sql
--! Included schedules/schedules.sql
create or replace view yoke.schedules as
select s.id, s.tenant_id, j.forum_id as conversation_id, j.branch_id, j.actor_id, s.prompt, s.cron, s.time_zone,
  s.next_run_at, s.last_run_at, s.paused,
  exists (select from yoke_private.follow_ups f where f.call_id = s.id) as by_agent,
  s.error, s.created_at
from yoke_private.schedules s join yoke_private.joins j on j.id = s.join_id and j.tenant_id = s.tenant_id;

comment on view yoke.schedules is 'The timers that have yet to fire.';
comment on column yoke.schedules.cron is 'Null for a timer that fires once.';
comment on column yoke.schedules.next_run_at is
  'In the past while the timer waits for a worker, or for its paused or busy agent.';
comment on column yoke.schedules.by_agent is 'The agent set it with schedule_follow_up.';
comment on column yoke.schedules.error is 'Why the timer has stopped: the server no longer knows its time zone.';
call yoke_private.allow('app', 'yoke.schedules');
--! EndIncluded schedules/schedules.sql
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
--! EndIncluded schedules/agent_list_schedules.sql
--! Included schedules/agent_schedule.sql
create or replace function yoke.agent_schedule(
  tenant_id text, conversation_id uuid, actor_id uuid, prompt text,
  run_at timestamptz default null, cron text default null, time_zone text default 'UTC', branch_id uuid default null
) returns setof yoke.schedules rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_id uuid := yoke_private.new_id();
  v_stint yoke.participants;
begin
  time_zone := yoke_private.check_time_zone(coalesce(time_zone, 'UTC'));
  perform yoke_private.lock_conversation(tenant_id, conversation_id);
  v_stint := yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
    perform yoke_private.join_branch(conversation_id, branch_id);
  end if;
  perform yoke_private.schedule_add(v_id, j, prompt, run_at, cron, time_zone) from yoke_private.joins j
  where coalesce(j.branch_id, j.forum_id) = coalesce(branch_id, conversation_id)
    and j.forum_participant_id = v_stint.id;
  return query select * from yoke.schedules s where s.id = v_id;
end $$;

comment on function yoke.agent_schedule is
  'Sets a timer that gives the agent this prompt, once at run_at or on a five-field cron schedule in time_zone. '
  'Each firing starts one turn.';
call yoke_private.allow('app', 'yoke.agent_schedule');
call yoke_private.pin_plans('yoke.agent_schedule');
--! EndIncluded schedules/agent_schedule.sql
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
--! EndIncluded schedules/agent_unschedule.sql
--! Included schedules/cron_field.sql
-- The values that one field of a cron expression allows.
create or replace function yoke_private.cron_field(
  p_label text, p_text text, p_first integer, p_last integer, p_names text[] default null
)
returns integer[]
language plpgsql immutable as $$
declare
  v_item text;
  v_parts text[];
  v_from integer;
  v_to integer;
  v_step integer;
  v_refusal text;
  v_values integer[];
begin
  foreach v_item in array string_to_array(p_text, ',') loop
    v_parts := regexp_match(
      regexp_replace(v_item, '^\*(?=/|$)', p_first || '-' || p_last), '^(\w+)(?:-(\w+))?(?:/([0-9]{1,4}))?$'
    );
    v_from := yoke_private.cron_value(v_parts[1], p_first, p_last, p_names);
    v_to := case
      when v_parts[2] is not null then yoke_private.cron_value(v_parts[2], p_first, p_last, p_names)
      when v_parts[3] is not null then p_last
      else v_from
    end;
    -- Sunday is both 0 and 7, which makes sat-sun a range.
    if p_names[1] = 'sunday' and v_from > 0 and v_to = 0 then
      v_to := 7;
    end if;
    v_step := coalesce(v_parts[3]::integer, 1);
    v_refusal := case
      when v_from is null or v_to is null
        then format('must be *, a value from %s to %s, or a range, with an optional /step', p_first, p_last)
      when v_from > v_to then 'is a range that runs backwards: write it as two'
      when v_step not between 1 and p_last + 1 then format('must have a step from 1 to %s', p_last + 1)
    end;
    if v_refusal is not null then
      raise exception 'cron: the % "%" %', p_label, v_item, v_refusal using errcode = 'YK400';
    end if;
    v_values := v_values || array(select generate_series(v_from, v_to, v_step));
  end loop;
  return array(select distinct unnest(v_values) order by 1);
end $$;
--! EndIncluded schedules/cron_field.sql
--! Included schedules/cron_next.sql
-- The first firing after an instant, or null if there is none. A time that the clocks skip fires as much later as
-- they jumped, and one that they repeat fires the first time. A schedule for every hour just follows the clock.
create or replace function yoke_private.cron_next(p_cron text, p_time_zone text, p_after timestamptz)
returns timestamptz
language plpgsql stable as $$
declare
  v_cron record := yoke_private.cron_parse(p_cron);
  v_hourly boolean := cardinality(v_cron.hours) = 24;
  v_after timestamp := p_after at time zone 'UTC';
begin
  return (
    select min(firing.utc) at time zone 'UTC'
    from (
      -- Yesterday's skipped time can fall today. The longest wait is 40 years, for 29 February on a given weekday.
      select day::timestamp from (
        select (p_after at time zone p_time_zone)::date + generate_series(-1, 41 * 366)
      ) calendar (day)
      where date_part('month', day) = any (v_cron.months)
        and (date_part('day', day) = any (v_cron.days))::integer
          + (date_part('dow', day) = any (v_cron.weekdays))::integer
          >= case when v_cron.either_day then 1 else 2 end
      limit 3
    ) d,
    lateral (
      -- `offset 0` works these out once for each day, and not again for each use.
      select yoke_private.zone_offset(p_time_zone, d.day - interval '1 day'),
        yoke_private.zone_offset(p_time_zone, d.day + interval '2 days')
      offset 0
    ) zone (earlier, later),
    -- Clocks move by two hours at most, so the firing is in one of the first four hours that may not be over.
    lateral (
      select h from unnest(v_cron.hours) h
      where d.day + make_interval(hours => h + 1) - least(zone.earlier, zone.later) > v_after order by h limit 4
    ) hours,
    lateral (select d.day + make_interval(hours => h, mins => m) from unnest(v_cron.minutes) m) clock (shows),
    lateral (
      select yoke_private.zone_offset(p_time_zone, clock.shows - zone.earlier) = zone.earlier,
        yoke_private.zone_offset(p_time_zone, clock.shows - zone.later) = zone.later
    ) occurs (earlier, later),
    lateral (
      select clock.shows - zone.earlier where occurs.earlier or not (occurs.later or v_hourly)
      union all
      select clock.shows - zone.later where occurs.later and (v_hourly or not occurs.earlier)
    ) firing (utc)
    where firing.utc > v_after
  );
end $$;
--! EndIncluded schedules/cron_next.sql
--! Included schedules/cron_parse.sql
create or replace function yoke_private.cron_parse(
  p_cron text, out minutes integer[], out hours integer[], out days integer[], out months integer[],
  out weekdays integer[], out either_day boolean
)
language plpgsql immutable as $$
declare
  v_text text := btrim(
    regexp_replace(lower(yoke_private.check_name('cron', p_cron) collate "C"), '[\s\u00a0]+', ' ', 'g')
  );
  v_fields text[] := string_to_array(coalesce(
    '{"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", '
    '"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *"}'::jsonb ->> v_text,
    v_text
  ), ' ');
begin
  if cardinality(v_fields) <> 5 then
    raise exception 'cron must have 5 fields (minute, hour, day of month, month, day of week), but "%" has %',
      p_cron, cardinality(v_fields)
      using errcode = 'YK400';
  end if;
  minutes := yoke_private.cron_field('minute', v_fields[1], 0, 59);
  hours := yoke_private.cron_field('hour', v_fields[2], 0, 23);
  days := yoke_private.cron_field('day of month', v_fields[3], 1, 31);
  months := yoke_private.cron_field(
    'month', v_fields[4], 1, 12,
    '{january,february,march,april,may,june,july,august,september,october,november,december}'
  );
  weekdays := array_replace(
    yoke_private.cron_field(
      'day of week', v_fields[5], 0, 7, '{sunday,monday,tuesday,wednesday,thursday,friday,saturday}'
    ), 7, 0
  );
  -- As in Vixie cron: when both day fields are restricted, a day need match only one of them.
  either_day := not (v_fields[3] ^@ '*' or v_fields[5] ^@ '*');
end $$;
--! EndIncluded schedules/cron_parse.sql
--! Included schedules/cron_value.sql
-- A number, or a name in full or by its first three letters. Null if it is neither, or is out of range.
create or replace function yoke_private.cron_value(p_text text, p_first integer, p_last integer, p_names text[])
returns integer
language sql immutable as $$
  select value from (
    select substring(p_text from '^[0-9]{1,4}$')::integer
    union all
    select p_first + position::integer - 1
    from unnest(p_names) with ordinality n (name, position) where p_text in (name, left(name, 3))
  ) v (value)
  where value between p_first and p_last
$$;
--! EndIncluded schedules/cron_value.sql
--! Included schedules/follow_up_add.sql
-- The timer that a call of schedule_follow_up asks for, made once however often the call runs. Returns its time.
-- The daily limit stops an agent whose every follow-up schedules another.
create or replace function yoke_private.follow_up_add(
  p_call_id uuid, p_prompt text, p_run_at timestamptz, p_delay interval
) returns timestamptz
language plpgsql as $$
declare
  v_join_id uuid := (select c.join_id from yoke_private.tool_calls c where c.id = p_call_id);
  v_join yoke_private.joins;
  v_run_at timestamptz;
  v_refusal text;
begin
  perform yoke_private.lock_conversation(j.tenant_id, j.forum_id) from yoke_private.joins j where j.id = v_join_id;
  select f.run_at into v_run_at from yoke_private.follow_ups f where f.call_id = p_call_id;
  if found then
    return v_run_at;
  end if;

  select * into v_join from yoke_private.joins j where j.id = v_join_id;
  v_run_at := coalesce(p_run_at, yoke_private.now() + p_delay);
  v_refusal := case
    when not exists (select from yoke_private.tool_calls c where c.id = p_call_id and c.status = 'running')
      then 'The call has ended.'
    when v_run_at < yoke_private.now() - interval '1 minute'
      then to_char(
        yoke_private.now() at time zone 'UTC', '"That time has passed: it is now" YYYY-MM-DD"T"HH24:MI:SS"Z."'
      )
    when (
      select count(*) from yoke_private.schedules s join yoke_private.follow_ups f on f.call_id = s.id
      where s.join_id = v_join_id
    ) >= 25
      then 'You have 25 follow-ups waiting in this conversation, which is the limit.'
    when (
      select count(*) from yoke_private.follow_ups f
      where f.join_id = v_join_id and f.created_at > yoke_private.now() - interval '24 hours'
    ) >= 50
      then 'You have scheduled 50 follow-ups in this conversation in 24 hours, which is the limit.'
  end;
  if v_refusal is not null then
    raise exception 'Nothing was scheduled. %', v_refusal using errcode = 'YK409';
  end if;
  perform yoke_private.schedule_add(p_call_id, v_join, p_prompt, v_run_at, null, 'UTC');
  insert into yoke_private.follow_ups (call_id, tenant_id, join_id, run_at)
  values (p_call_id, v_join.tenant_id, v_join_id, v_run_at);
  return v_run_at;
end $$;

call yoke_private.pin_plans('yoke_private.follow_up_add');
--! EndIncluded schedules/follow_up_add.sql
--! Included schedules/schedule_add.sql
-- Checks and stores a timer. The join's forum is locked, so the agent cannot pause or leave meanwhile.
create or replace function yoke_private.schedule_add(
  p_id uuid, p_join yoke_private.joins, p_prompt text, p_run_at timestamptz, p_cron text, p_time_zone text
) returns void
language plpgsql as $$
declare
  v_next timestamptz := coalesce(
    p_run_at, case when p_cron is not null then yoke_private.cron_next(p_cron, p_time_zone, yoke_private.clock()) end
  );
  v_refusal text := case
    when yoke_private.portable_parts(yoke_private.text_body(p_prompt), false) is null then 'prompt must not be blank'
    when num_nonnulls(p_run_at, p_cron) <> 1 then 'give either run_at or cron'
    when v_next is null then format('cron "%s" would never fire: none of its months has such a day', p_cron)
    when v_next not between '1970-01-01Z' and '9999-12-31Z' then 'run_at must be between the years 1970 and 9999'
  end;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  elsif octet_length(p_prompt) > 65536 then
    raise exception 'prompt is % bytes long; the limit is 65536', octet_length(p_prompt) using errcode = 'YK413';
  end if;
  insert into yoke_private.schedules (id, tenant_id, join_id, prompt, cron, time_zone, next_run_at, paused)
  values (p_id, p_join.tenant_id, p_join.id, p_prompt, p_cron, p_time_zone, v_next, p_join.state = 'paused');
end $$;
--! EndIncluded schedules/schedule_add.sql
--! Included schedules/schedule_advance.sql
-- Moves a timer past a firing. Counting from now folds the firings that were missed into this one.
create or replace function yoke_private.schedule_advance(p_schedule yoke_private.schedules) returns void
language plpgsql as $$
declare
  v_next timestamptz := p_schedule.next_run_at;
  v_error text;
begin
  if p_schedule.cron is null then
    delete from yoke_private.schedules s where s.id = p_schedule.id;
    return;
  end if;
  begin
    v_next := yoke_private.cron_next(p_schedule.cron, p_schedule.time_zone, yoke_private.clock());
  exception when invalid_parameter_value then
    -- An upgrade can take a zone's name away, and that must not stop the other timers.
    v_error := sqlerrm;
  end;
  update yoke_private.schedules s set next_run_at = v_next, last_run_at = yoke_private.now(), error = v_error
  where s.id = p_schedule.id;
end $$;
--! EndIncluded schedules/schedule_advance.sql
--! Included schedules/schedules_fire.sql
-- Fires a batch of due timers, at most one in each monologue. True if it fired any, since there may then be more.
create or replace function yoke_private.schedules_fire() returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due record;
  v_schedule yoke_private.schedules;
  v_new_messages yoke_private.new_message[];
begin
  for v_due in
    select distinct on (d.monologue_id) d.id, d.monologue_id from (
      select d.* from (select * from yoke_private.due_schedules d order by d.next_run_at offset 0) d,
        lateral (select from yoke.conversations c where c.id = d.monologue_id for no key update skip locked) c
      limit 100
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
--! Included schedules/is_due_timers.sql
create or replace function yoke_private.is_due_timers(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.due_schedules);
end $$;
--! EndIncluded schedules/is_due_timers.sql

--! Included search/search_plain.sql
-- A text as lower-case words between spaces. PostgreSQL's own parser costs every post several times as much,
-- hides the words inside tags, paths and addresses, and overflows on a long text.
create or replace function yoke_private.search_plain(p_text text) returns text
language plpgsql immutable as $$
begin
  if octet_length(p_text) > length(p_text) then
    -- Spaces, punctuation, symbols and emoji, by number so that no locale has a say.
    p_text := regexp_replace(
      p_text,
      '[\u0080-\u00bf\u060c\u061f\u0964\u2000-\u2bff\u3000-\u303f'
      '\ufe00-\ufe0f\ufeff-\uff0f\uff1a-\uff20\U0001f000-\U0001faff]+',
      ' ', 'g'
    );
    -- Chinese and Japanese have no spaces, so each character is a word, and a longer word is found as a phrase.
    p_text := regexp_replace(p_text, '[\u3040-\u30ff\u3400-\u9fff]', ' \& ', 'g');
  end if;
  return regexp_replace(lower(p_text), '[\u0001-\u001f!-/:-@[-`{-\u007f]+', ' ', 'g');
end $$;
--! EndIncluded search/search_plain.sql
--! Included search/search_text.sql
-- What can be found in a message: its text and its captions.
create or replace function yoke_private.search_text(p_body jsonb) returns text
language plpgsql immutable as $$
begin
  if p_body #> '{parts,1}' is null and p_body #>> '{parts,0,type}' = 'text' then
    return p_body #>> '{parts,0,text}';
  end if;
  return (
    select coalesce(string_agg(
      case part ->> 'type' when 'text' then part ->> 'text' else part ->> 'caption' end, E'\n' order by position
    ), '')
    from jsonb_array_elements(p_body -> 'parts') with ordinality p (part, position)
  );
end $$;
--! EndIncluded search/search_text.sql
--! Included search/search_words.sql
-- What the index holds for a message: its words, without positions.
create or replace function yoke_private.search_words(p_body jsonb) returns tsvector
language plpgsql immutable cost 1000 as $$
declare
  v_text text := yoke_private.search_plain(yoke_private.search_text(p_body));
begin
  if octet_length(v_text) < 2047 then
    return array_to_tsvector(array_remove(string_to_array(v_text, ' '), ''));
  end if;
  -- A tsvector takes words under 2047 bytes, and 1 MiB of them. That is room for any body, unless lower case has
  -- lengthened it, as it does a few letters: then the longest words are left out.
  return array_to_tsvector(array(
    select sized.word from (
      select d.word, sum(octet_length(d.word)) over (order by octet_length(d.word) rows unbounded preceding) as total
      from (
        select distinct word collate "C"
        from string_to_table(v_text, ' ') word where octet_length(word) between 1 and 2046
      ) d
    ) sized
    where sized.total < 1048576
  ));
end $$;
--! EndIncluded search/search_words.sql
--! Included search/search_terms.sql
-- Reads web search syntax: words, "a phrase", -without and `or`. Words that signs join, as in an address, are a phrase.
create or replace function yoke_private.search_terms(p_query text) returns yoke_private.search_term[]
language plpgsql stable as $$
declare
  v_token text;
  v_words text;
  v_alternative integer := 1;
  v_terms yoke_private.search_term[];
begin
  if p_query is null or p_query !~ '\S' then
    raise exception 'query must not be blank' using errcode = 'YK400';
  elsif length(p_query) > 500 then
    raise exception 'query is % characters long; the limit is 500', length(p_query) using errcode = 'YK413';
  end if;
  for v_token in
    select (
      regexp_matches(regexp_replace(p_query, '[\u201c-\u201e]', '"', 'g'), '-?"[^"]*"?|[^\s\u00a0\u3000"]+', 'g')
    )[1]
  loop
    v_words := btrim(regexp_replace(yoke_private.search_plain(v_token), ' +', ' ', 'g'));
    if v_token ~* '^or$' then
      v_alternative := v_alternative + 1;
    elsif v_words <> '' then
      v_terms := v_terms || (
        v_alternative, v_token ~ '^-[^-]',
        case when v_token like '%"%' then array[v_words] else yoke_private.search_forms(v_words) end
      )::yoke_private.search_term;
    end if;
  end loop;
  return v_terms;
end $$;
--! EndIncluded search/search_terms.sql
--! Included search/search_tsquery.sql
-- A query as the index can answer it. It has no positions, so a phrase asks only for its words,
-- and a negated phrase asks for nothing: no word is an underscore.
create or replace function yoke_private.search_tsquery(p_terms yoke_private.search_term[]) returns tsquery
language sql stable as $$
  select string_agg(a.terms, ' | ')::tsquery from (
    select string_agg(case when t.negated then '!' else '' end || case
      when t.negated and t.forms[1] like '% %' then '_'
      else (
        select '(' || string_agg(replace(quote_literal(form), ' ', ''' & '''), ' | ') || ')' from unnest(t.forms) form
      )
    end, ' & ')
    from unnest(p_terms) t group by t.alternative
  ) a (terms)
$$;
--! EndIncluded search/search_tsquery.sql
--! Included search/search_matches.sql
-- Whether a message matches a query, judged from its text.
create or replace function yoke_private.search_matches(p_body jsonb, p_terms yoke_private.search_term[]) returns boolean
language plpgsql immutable as $$
declare
  v_text text := regexp_replace(
    ' ' || yoke_private.search_plain(yoke_private.search_text(p_body)) || ' ', '  +', ' ', 'g'
  );
begin
  return exists (
    select from unnest(p_terms) t group by t.alternative
    having bool_and(t.negated <> exists (select from unnest(t.forms) form where strpos(v_text, ' ' || form || ' ') > 0))
  );
end $$;
--! EndIncluded search/search_matches.sql
--! Included search/search_index.sql
-- The forum messages that have a query's words, in these conversations or else in the tenant.
create or replace function yoke_private.search_index(p_tenant_id text, p_conversation_ids uuid[], p_query tsquery)
returns table (id uuid, conversation_id uuid, branch_id uuid, seq integer)
language plpgsql stable
-- A bitmap that outgrows work_mem forgets rows, and every message on their pages is parsed again.
set enable_bitmapscan = on set enable_seqscan = off set enable_indexscan = off set work_mem = '32MB' as $$
begin
  if p_conversation_ids is null then
    return query select m.id, m.conversation_id, m.branch_id, m.seq from yoke.messages m
      where not m.in_monologue and yoke_private.search_words(m.body) @@ p_query
        and array[m.tenant_id] && array[p_tenant_id];
  else
    return query select m.id, m.conversation_id, m.branch_id, m.seq from yoke.messages m
      where not m.in_monologue and yoke_private.search_words(m.body) @@ p_query
        and array[m.conversation_id] && p_conversation_ids;
  end if;
end $$;
--! EndIncluded search/search_index.sql
--! Included search/search_candidates.sql
-- The messages that a viewer's search has to consider: those of one timeline, or else of all the viewer's forums.
create or replace function yoke_private.search_candidates(
  p_tenant_id text, p_viewer_id uuid, p_query tsquery, p_conversation yoke.conversations, p_branch_id uuid
) returns table (id uuid, conversation_id uuid)
language plpgsql stable as $$
declare
  v_ids uuid[];
begin
  if p_conversation.join_id is not null then
    return query select m.id, m.conversation_id from yoke.messages m where m.conversation_id = p_conversation.id;
  elsif p_conversation.id is not null then
    return query select m.id, m.conversation_id
      from yoke_private.search_index(p_tenant_id, array[p_conversation.id], p_query) m,
        yoke_private.lineage(p_branch_id) l
      where m.branch_id is not distinct from l.branch_id and m.seq <= l.through_seq;
  else
    -- Past this many conversations, it is cheaper to take the tenant's matches and drop those of others.
    v_ids := array(
      select p.conversation_id from yoke.participants p
      where p.actor_id = p_viewer_id and p.tenant_id = p_tenant_id and p.left_at is null limit 1001
    );
    return query select m.id, m.conversation_id
      from yoke_private.search_index(p_tenant_id, case when cardinality(v_ids) <= 1000 then v_ids end, p_query) m;
  end if;
end $$;
--! EndIncluded search/search_candidates.sql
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
    select * into v_message from yoke.messages m where m.id = v_candidate.id;
    continue when v_message.erased_at is not null;
    -- The index has settled all but phrases, and holds no monologues.
    continue when (v_message.in_monologue or v_has_phrase) and not yoke_private.search_matches(v_message.body, v_terms);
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

-- yoke-step: wait Let the old functions' calls end

-- yoke-step: change Drop what only the old functions used
-- As in the first step, this waits for the posts under way.
alter table yoke.conversations alter created_at set default yoke_private.now();

drop function yoke_private.upgrade_outbox, yoke_private.upgrade_chores, yoke_private.upgrade_tokens cascade;
drop function yoke_private.upgrade_usage;
drop function
  yoke_private.append(yoke_private.draft[]),
  yoke_private.check_member_post(yoke_private.draft, uuid, uuid),
  yoke_private.check_post,
  yoke_private.check_sources(yoke_private.draft, uuid),
  yoke_private.compaction_request,
  yoke_private.draft,
  yoke_private.find_repeat(yoke_private.draft, uuid),
  yoke_private.gate_monologue_post(yoke_private.draft, uuid, uuid),
  yoke_private.store_links(yoke_private.draft[], yoke.messages[]),
  yoke_private.turn_spend,
  yoke_private.turns_start(uuid[]),
  yoke_private.usage_add;
drop type yoke_private.draft;

alter table yoke_private.outbox drop column note;
alter table yoke_private.live_turns
  drop column compaction_requested, drop column only_compacts, drop column input_tokens, drop column output_tokens;
alter table yoke_private.ended_turns drop column input_tokens, drop column output_tokens;

-- yoke-step: backfill Add the usage up by day
-- No worker runs yet, so each turn has one row, and none is added.
with batch as (
  select u.turn_id, u as call from yoke_private.usage u
  where u.turn_id > yoke_private.page_after(nullif(current_setting('yoke.cursor', true), '')::uuid)
  order by u.turn_id limit 5000
), agents as (
  -- As in apply_usage, the lock keeps the rows from outlasting a deleted tenant.
  select i.tenant_id, i.name from yoke.actor_instances i
  where (i.name, i.tenant_id) in (select (b.call).agent, (b.call).tenant_id from batch b) for key share
)
select max(b.turn_id::text collate "C"),
  yoke_private.usage_days_add(array_agg(b.call) filter (where a.name is not null))
from batch b left join agents a on (a.name, a.tenant_id) = ((b.call).agent, (b.call).tenant_id);

-- yoke-step: change Carry over what counts against today's caps
-- The old total also counted compactions that were no turn, and the turns of conversations since deleted.
insert into yoke_private.usage_days as d (
  tenant_id, day, agent, model, calls, unpriced_calls,
  input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost
)
select u.tenant_id, u.day, i.name, '', 0, 0, u.tokens, 0, 0, 0, 0, 0
from yoke_private.daily_usage u join yoke.actor_instances i on i.actor_id = u.actor_id
where u.day = yoke_private.today() for key share of i
on conflict (tenant_id, day, agent, model) do update set
  input_tokens = greatest(d.input_tokens, excluded.input_tokens - d.output_tokens);
drop table yoke_private.daily_usage;
