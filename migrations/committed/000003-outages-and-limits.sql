--! Previous: sha1:ba63c6e11f95be7938b292859c6947aa0c228a69
--! Hash: sha1:4ed3d6f9255beab95f5a878c18093ec85d10f722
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

-- yoke-step: change Replace functions and views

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
