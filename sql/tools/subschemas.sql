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
