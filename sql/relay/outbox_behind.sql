-- Those of the tenants that have a backlog of many batches. A large row goes by itself, so it counts for little.
create or replace function yoke_private.outbox_behind(p_stage text, p_tenants text[]) returns text[]
language plpgsql stable as $$
begin
  return array(
    select tenant.id from unnest(p_tenants) tenant (id) where 1000 <= (
      select sum(least(o.cost, 100)) from (
        select r.cost from yoke_private.outbox_ready(p_stage) r where r.tenant_id = tenant.id order by r.id limit 1000
      ) o
    )
  );
end $$;
