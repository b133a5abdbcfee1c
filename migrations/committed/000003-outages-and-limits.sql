--! Previous: sha1:ba63c6e11f95be7938b292859c6947aa0c228a69
--! Hash: sha1:0c58594f866032bf73bab1e8289a22e98e3d0567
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

-- yoke-step: change Let turns wait for their model
alter table yoke_private.live_turns
  add column if not exists outages integer not null default 0,
  add column if not exists delayed_at timestamptz,
  add column if not exists was_delayed boolean not null default false;

-- yoke-step: change Replace functions and views

drop function if exists yoke_private.monologue_unseen;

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
  'seq', p_message.seq, 'type', p_message.type, 'body', p_message.body, 'turnId', p_message.turn_id,
  'byAgent', p_message.author_participant_id is not distinct from p_agent_participant_id,
  'trace', coalesce(p_message.trace, '{}'),
  'sentAt', coalesce(p_message.trace -> 'sentAt', to_jsonb(p_message.created_at)),
  'target', case when p_message.trace ? 'targetMessageId' then yoke_private.target_quote(p_message) end
);
--! EndIncluded turns/monologue_entry.sql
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
        t.outages, 1000 * extract(epoch from yoke_private.now() - t.delayed_at) as "delayedMs",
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
      -- What was posted in the agent's name is copied as its own. Having a source, it is not forwarded again.
      p_author => case when (who.author).id = j.actor_id then j.monologue_participant_id end,
      p_gate => coalesce(o.gate, yoke_private.gate(m, (who.author).is_agent, who.agent, who.stint, p_definitions)),
      p_trace => jsonb_strip_nulls(yoke_private.speaker(who.author) || jsonb_build_object(
        'sentAt', m.created_at,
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
--! Included relay/outbox_enqueue.sql
-- Queues each forum message for the agents on its timeline, and each agent's own text for its forum.
create or replace function yoke_private.outbox_enqueue(p_messages yoke.messages[]) returns void
language plpgsql as $$
declare
  v_queued integer;
begin
  with queued as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, turn_id, gate)
    select route.stage, m.tenant_id, route.join_id, m.id, m.turn_id, route.gate
    from unnest(p_messages) with ordinality m, lateral (
      select 'ingestion', j.id,
        case when j.forum_participant_id = m.author_participant_id then 'context' else nullif(j.state, 'active') end
      from yoke_private.joins j
      where not m.in_monologue and coalesce(j.branch_id, j.forum_id) = coalesce(m.branch_id, m.conversation_id)
        and j.state <> 'left' and (
          j.forum_participant_id is distinct from m.author_participant_id
          -- Words that the app posts in the agent's name, unlike those that egress brings, are new to the agent.
          or (m.source_message_id is null and m.type in ('message', 'reply', 'edit'))
        )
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
--! EndIncluded erasure/erase.sql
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
