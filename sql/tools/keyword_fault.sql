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
