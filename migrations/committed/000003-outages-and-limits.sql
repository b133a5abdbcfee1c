--! Previous: sha1:ba63c6e11f95be7938b292859c6947aa0c228a69
--! Hash: sha1:423ead23a213a8fb44a6d1dcc7ca870743494bc1
--! Message: Outages and limits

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
create index if not exists outbox_by_tenant on yoke_private.outbox (stage collate "C", tenant_id, id);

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

--! Included support/set_aside_delay.sql
-- How long to put off an item of a batch that has failed with this error, in work that began at p_began.
-- Null if the statement ran out of time mostly on other items. A full disk is no item's fault, and is raised again.
create or replace function yoke_private.set_aside_delay(
  p_state text, p_message text, p_began timestamptz, p_attempts integer
) returns interval
language plpgsql as $$
declare
  v_spent interval := clock_timestamp() - p_began;
begin
  if p_state in ('53100', '58030') then
    raise exception '%', p_message using errcode = p_state;
  elsif p_state = '57014' and v_spent < p_began - statement_timestamp() then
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

  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, gate, cost)
  select 'ingestion', v_join.tenant_id, v_join.id, m.id, 'history', yoke_private.copy_cost(m.body)
  from yoke_private.timeline_last(v_join.forum_id, p_branch_id, null, 1000) m order by m.seq;
  if found then
    perform yoke_private.wake('ingestion');
  end if;
  return v_join;
end $$;
--! EndIncluded agents/join_open.sql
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
--! Included turns/if_small.sql
-- A stored value, or null if it may be over 2 kB. It tells without reading the value.
create or replace function yoke_private.if_small(p_value jsonb) returns jsonb
language sql stable
return case when pg_column_size(p_value) < 2000 and pg_column_compression(p_value) is null then p_value end;
--! EndIncluded turns/if_small.sql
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
    exit when cardinality(picked) = p_max or v_company = 1;
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    exit when v_turn.crashes = 1 or v_running + cardinality(picked) >= least(v_company, v_turn.company);
    picked := picked || v_turn.id;
    v_company := least(v_company, v_turn.company);
    apart_tenant := v_turn.tenant_id;
  end loop;
  apart_tenant := case when v_company = 1 then apart_tenant end;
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
--! Included turns/turn_suspect.sql
-- Queues a turn again, because its worker has died with p_suspects suspects running. Its monologue is locked.
create or replace function yoke_private.turn_suspect(p_turn yoke_private.live_turns, p_suspects integer) returns void
language plpgsql as $$
declare
  v_ran_apart boolean := p_turn.crashes > 1 and p_turn.company = 1;
  -- Another tenant's turn that had met one death may have joined it.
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
    company = greatest(p_suspects / 4, 1),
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
        -- Usually all that is new to the worker, its last step and what followed, which then needs no second trip.
        (
          select json_agg(yoke_private.monologue_entry(m, j.monologue_participant_id) order by m.seq)
          from yoke.messages m
          where t.open_calls = 0 and m.conversation_id = t.monologue_id and m.seq > c.last_seq - 2
            and yoke_private.if_small(m.body) is not null and m.trace -> 'wholeIn' is null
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
    'agent.turn.delayed', 'agent.tool.requested', 'agent.approval.requested'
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
comment on column yoke.tool_calls.kind is 'worker (TypeScript), sql or external.';
comment on column yoke.tool_calls.status is 'approval, ready, running or done.';
comment on column yoke.tool_calls.due_at is 'When the approval expires, or the external call times out.';
comment on column yoke.tool_calls.requester_actor_id is 'The turn''s requester when the call was made.';
call yoke_private.allow('app', 'yoke.tool_calls');
--! EndIncluded tools/tool_calls.sql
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
-- What a JSON Schema keyword's value must be, if it is not. Any draft's form will do, and null means that it is not set.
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
    else 'input_schema ' || yoke_private.schema_fault(input_schema)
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
    v_began := clock_timestamp();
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
    where route.stage = 'ingestion' or yoke_private.portable_parts(m.body, false) is not null
    order by m.ordinality
    returning yoke_private.wake(stage)
  )
  select count(*) into v_queued from queued;
end $$;
--! EndIncluded relay/outbox_enqueue.sql
--! Included relay/outbox_ready.sql
-- A stage's rows, with the conversation that each writes to, less those behind a row that is set aside.
-- The collation chooses the index by tenant, and the concatenation keeps that check on the small index of such rows.
create or replace function yoke_private.outbox_ready(p_stage text)
returns table (id bigint, tenant_id text, cost integer, destination_id uuid)
language sql stable as $$
  select o.id, o.tenant_id, o.cost, (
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
  t.crashes > 1 and t.company = 1 as is_apart
from yoke_private.live_turns t
where t.crashes > 0;

comment on view yoke.suspects is 'The turns whose worker has died, and that have stored nothing since.';
comment on column yoke.suspects.worker_id is 'The worker that is running the turn now, if any.';
comment on column yoke.suspects.charges is 'The deaths that it is blamed for. At three it fails.';
comment on column yoke.suspects.is_apart is
  'It starts with no other suspect beside it, and is charged if its worker dies while that is so.';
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
    v_began := clock_timestamp();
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
    (starts_with(a.query, '/* yoke ' || p_worker.id) and abs(date_part('epoch', clock_timestamp() - a.xact_start))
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
    is_stalled
  )
  select p.id, p."jobPool", p.hostname, p.pid, p.concurrency, p.listening, p.listening,
    case when p."afterGap" then yoke_private.now() else '-infinity' end,
    coalesce(p.profile, ''), coalesce(p.agents, '{}'), p."onlyTenantId", p."isStalled" is true
  from jsonb_to_record(p_worker) p (
    id uuid, "jobPool" text, hostname text, pid integer, concurrency integer, listening boolean, "afterGap" boolean,
    profile text, agents jsonb, "onlyTenantId" text, "isStalled" boolean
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
cross join lateral (
  select array_agg(distinct w.profile) as profiles, min(w.started_at) as up_since from yoke_private.workers w
  where coalesce(w.only_tenant_id, d.tenant_id) = d.tenant_id
) fleet;
--! EndIncluded deploys/decline_verdicts.sql
--! Included drafts/conversation_poll_activity.sql
create or replace function yoke.conversation_poll_activity(watches jsonb)
returns table (
  item integer, last_seq integer, erasures integer, erased_seqs jsonb, viewers_gone jsonb, turns jsonb, drafts jsonb,
  last_message_at text, kept_seq integer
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
      to_json(c.last_message_at) #>> '{}', kept.seq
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
  'watches is [{tenantId, conversationId, branchId, viewerActorIds, erasures, drafts, lastSeq, lastMessageAt}], and '
  'item counts them from 0. A conversation that is gone gives no row. kept_seq is null unless messages up to lastSeq '
  'have been lost, as in a failover, and is then the last that was not. With drafts null, none is read.';
call yoke_private.allow('app', 'yoke.conversation_poll_activity');
call yoke_private.pin_plans('yoke.conversation_poll_activity');
--! EndIncluded drafts/conversation_poll_activity.sql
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
  'Deletes a forum with its monologues, turns, stream rows and the blobs that nothing else uses. '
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
  v_give_up_at constant timestamptz := clock_timestamp() + nullif(v_callers_wait::interval, '0');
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
    v_began := clock_timestamp();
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
        if clock_timestamp() >= v_give_up_at or (v_is_patient and v_holds_locks) or v_deadlocks > 5 then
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
    perform pg_sleep(random() * least(date_part('epoch', clock_timestamp() - v_began) * (1 + v_attempt / 10), 2));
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
-- Deletes forums, and erases the mirrors that others hold of them. Call it through removal_run.
create or replace function yoke_private.forums_delete_attempt(p_tenant_id text, p_forum_ids uuid[], p_forum_wait text)
returns void
language plpgsql as $$
declare
  v_mirror_ids uuid[] := yoke_private.mirrors_of(yoke_private.with_monologues(p_forum_ids));
  v_ids uuid[];
begin
  perform yoke_private.forums_lock(
    p_forum_ids || yoke_private.forums_of(yoke_private.erasure_reach(v_mirror_ids)), p_forum_wait
  );
  -- Another deletion may have come first.
  perform yoke_private.find_conversation(p_tenant_id, id) from unnest(p_forum_ids) id;
  v_ids := yoke_private.with_monologues(p_forum_ids);
  -- No more mirrors can be posted from here on.
  perform from yoke.messages m where m.conversation_id = any (v_ids) for update;
  v_mirror_ids := yoke_private.mirrors_of(v_ids);
  if v_mirror_ids <> '{}' then
    perform yoke_private.erase_attempt(p_tenant_id, v_mirror_ids, null);
  end if;
  perform yoke_private.forums_drop(p_forum_ids);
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
      perform yoke_private.forums_drop(v_forum_ids);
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
end $$;
--! EndIncluded erasure/forums_lock.sql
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
        select m.erased_at is null and m.conversation_id <> all (p_conversation_ids)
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
        when exists (select from yoke_private.gate_waits w where w.turn_id = p_turn_id)
          then 'The turn is waiting for its model.'
        when exists (select from yoke_private.live_turn_by_id(p_turn_id) t where t.failures + t.outages + t.crashes > 0)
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
    select decode(r ->> 'hash', 'hex') from jsonb_array_elements(yoke_private.check_type('requests', requests, 'array')) r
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
  'Says which of a server''s streams are still open, and which have closed. One that is not named for 30 seconds lapses.';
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

-- yoke-step: wait

-- yoke-step: change Drop the former locking of erasures
drop function if exists yoke_private.erase_mirrors(text, uuid[]);
drop function if exists yoke_private.erasure_lock(text, uuid[]);
