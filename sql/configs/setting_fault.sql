-- What is wrong with a value at p_path, going by its part of config_schema, or null.
create or replace function yoke_private.setting_fault(p_schema jsonb, p_value jsonb, p_path text) returns text
language plpgsql immutable as $$
declare
  v_kind text := jsonb_typeof(p_value);
  v_text text := case when v_kind = 'string' then p_value #>> '{}' end;
  v_size numeric := case v_kind
    when 'number' then p_value::numeric when 'string' then length(v_text) when 'array' then jsonb_array_length(p_value)
  end;
  v_part record;
  v_fault text;
begin
  -- 1. The value as a whole.
  if p_schema ? 'not' then
    return p_path || ' can be given only in the config file';
  elsif p_schema ? 'anyOf' then
    for v_part in select o.value from jsonb_array_elements(p_schema -> 'anyOf') o loop
      if yoke_private.setting_fault(v_part.value, p_value, p_path) is null then
        return null;
      elsif v_part.value ->> 'type' = v_kind and v_kind <> 'number' then
        v_fault := yoke_private.setting_fault(v_part.value, p_value, p_path);
      end if;
    end loop;
    return coalesce(v_fault, p_path || ' must be ' || yoke_private.setting_wanted(p_schema));
  elsif v_kind <> replace(p_schema ->> 'type', 'integer', 'number')
    or (p_schema ->> 'type' = 'integer' and v_size <> trunc(v_size))
    or not p_schema -> 'enum' @> jsonb_build_array(p_value)
    or v_size < coalesce(p_schema -> 'minimum', p_schema -> 'minLength', p_schema -> 'minItems')::numeric
    or v_size > coalesce(p_schema -> 'maximum', p_schema -> 'maxLength', p_schema -> 'maxItems')::numeric
  then
    return p_path || ' must be ' || yoke_private.setting_wanted(p_schema);
  elsif v_text collate "C" !~ (p_schema ->> 'pattern') then
    return p_path || ': ' || coalesce(p_schema ->> 'mismatch', 'must match ' || (p_schema ->> 'pattern'));
  elsif p_schema ? 'maxSchemaLength' then
    -- The value is a JSON Schema. The worker measures it without the spaces that PostgreSQL adds.
    if length(replace(p_value::text, ' ', '')) > (p_schema -> 'maxSchemaLength')::integer then
      return format('%s must not be longer than %s characters', p_path, p_schema -> 'maxSchemaLength');
    end if;
    -- Following a chain of references takes the square of its length, so a long one is left to the worker.
    return case when regexp_count(p_value::text, '"\$ref"') <= 100
      then p_path || ' ' || yoke_private.schema_fault(p_value)
    end;
  end if;

  -- 2. Its items or fields.
  if v_kind = 'array' and p_schema ? 'items' then
    for i in 0 .. v_size::integer - 1 loop
      v_fault := yoke_private.setting_fault(p_schema -> 'items', p_value -> i, format('%s[%s]', p_path, i));
      exit when v_fault is not null;
    end loop;
  elsif v_kind = 'object' then
    for v_part in
      select f.value, p_path || '.' || left(f.key, 100) as path,
        coalesce(p_schema -> 'properties' -> f.key, p_schema -> 'additionalProperties', '{}') as schema
      from jsonb_each(p_value) f
    loop
      v_fault := case when v_part.schema = 'false'
        then v_part.path || ' is not a setting of a stored config: remove it or correct its spelling'
        else yoke_private.setting_fault(v_part.schema, v_part.value, v_part.path)
      end;
      exit when v_fault is not null;
    end loop;
    v_fault := coalesce(v_fault, (
      select format('%s.%s is required', p_path, min(r.key))
      from jsonb_array_elements_text(p_schema -> 'required') r (key) where not p_value ? r.key having count(*) > 0
    ));
  end if;
  return v_fault;
end $$;
