-- The actor of a tenant's agent, which is created on first use.
create or replace function yoke_private.agent_by_name(p_tenant_id text, p_name text) returns uuid
language plpgsql as $$
begin
  return coalesce(
    (select i.actor_id from yoke.actor_instances i where i.name = p_name and i.tenant_id = p_tenant_id),
    (select a.id from yoke.agent_create(p_tenant_id, p_name) a)
  );
end $$;
