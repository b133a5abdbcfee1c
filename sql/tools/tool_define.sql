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
