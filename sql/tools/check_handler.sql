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
