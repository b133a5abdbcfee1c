create or replace function yoke.tool_claim(
  names text[], max_rows integer default 1, lease interval default '30 seconds', tenant_id text default null
) returns setof yoke.tool_calls
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[] := '{}';
  v_next uuid[];
begin
  if coalesce(cardinality(names), 0) = 0 then
    raise exception 'names must list at least one tool' using errcode = 'YK400';
  elsif lease is null or lease <= '0' then
    raise exception 'lease must be longer than zero' using errcode = 'YK400';
  end if;
  max_rows := yoke_private.check_page(max_rows);
  -- Each tool's queue is read in the order of its own index. One search by id would walk every call that was ever made.
  while cardinality(v_ids) < max_rows loop
    v_next := array(
      select distinct c.id from unnest(names) n (name), lateral (
        (
          select c.id from yoke_private.tool_calls c
          where tenant_id is null
            and c.kind = 'external' and c.status in ('ready', 'running') and c.name = any (array[n.name])
            and c.id > yoke_private.page_after(v_next[cardinality(v_next)]) and yoke_private.is_on_offer(c)
          order by c.name, c.id limit max_rows
        ) union all (
          -- Tenants share names, so one that is named has an index in which no other's calls are in its way.
          select c.id from yoke_private.tool_calls c
          where c.tenant_id = any (array[tenant_id])
            and c.kind = 'external' and c.status in ('ready', 'running') and c.name = any (array[n.name])
            and c.id > yoke_private.page_after(v_next[cardinality(v_next)]) and yoke_private.is_on_offer(c)
          order by c.tenant_id, c.name, c.id limit max_rows
        )
      ) c
      order by c.id limit max_rows - cardinality(v_ids)
    );
    exit when v_next = '{}';
    v_ids := v_ids || array(
      select c.id from yoke_private.tool_calls c where c.id = any (v_next) and yoke_private.is_on_offer(c)
      for no key update skip locked
    );
  end loop;
  update yoke_private.tool_calls c set
    status = 'running', attempts = c.attempts + 1, claimed_until = yoke_private.clock() + lease,
    started_at = yoke_private.clock()
  where c.id = any (v_ids);
  return query select * from yoke.tool_calls c where c.id = any (v_ids) order by c.id;
end $$;

comment on function yoke.tool_claim is
  'Takes waiting calls of these external tools, oldest first, in every tenant unless one is named. '
  'A call that is not completed comes back when its lease ends. Channel yoke_tools announces new ones.';
call yoke_private.allow('app', 'yoke.tool_claim');
call yoke_private.pin_plans('yoke.tool_claim');
