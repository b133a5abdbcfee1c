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
