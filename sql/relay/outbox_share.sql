-- Chooses each tenant's oldest rows, up to a cost of p_share, and locks their destinations. A row that would hold the
-- batch up by itself ends its tenant's share, and `large` lists the destinations of such rows.
-- With p_only, the rows are all for that destination, and may be of any size.
create or replace function yoke_private.outbox_share(
  p_stage text, p_tenants text[], p_share integer, p_only uuid, out ids bigint[], out large uuid[]
)
language plpgsql as $$
declare
  v_most constant integer := 100;
  v_locked uuid[];
  v_owners text[];
  v_seen bigint[];
begin
  select array_agg(head.destination_id), array_agg(tenant.id), array_agg(head.id) into v_locked, v_owners, v_seen
  from unnest(p_tenants) tenant (id), lateral (
    select o.id, o.destination_id
    from (
      -- The limit bounds the search past locked destinations, for which other tenants wait. It also puts the order
      -- before the locks, so that only the rows which are taken get locked.
      select * from yoke_private.outbox_ready(p_stage) o where o.tenant_id = tenant.id
      order by o.id limit 2000
    ) o, lateral (select from yoke.conversations c where c.id = o.destination_id for no key update skip locked) c
    where p_only is null or o.destination_id = p_only
    limit p_share
  ) head;
  if v_locked is null then
    return;
  end if;

  -- Read again under the locks, so that each destination's rows are taken from its first.
  select array_agg(head.id) filter (where head.largest <= v_most or p_only is not null),
    array_agg(head.destination_id) filter (where head.cost > v_most and p_only is null)
  into ids, large
  from (
    select s.tenant_id as id, max(s.id) as last_id from unnest(v_owners, v_seen) s (tenant_id, id) group by s.tenant_id
  ) tenant, lateral (
    select o.*, max(o.cost) over up_to_here as largest, sum(o.cost) over up_to_here - o.cost as spent
    from (
      select * from yoke_private.outbox_ready(p_stage) o
      where o.tenant_id = tenant.id and o.id <= tenant.last_id and o.destination_id = any (v_locked)
      order by o.id limit p_share
    ) o
    window up_to_here as (order by o.id)
  ) head
  where head.spent < p_share;
end $$;
