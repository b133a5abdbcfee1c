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
