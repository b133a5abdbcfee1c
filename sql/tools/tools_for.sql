-- The tools that a tenant's agents can list: the global ones and its own. No two of them share a name.
create or replace function yoke_private.tools_for(p_tenant_id text) returns setof yoke_private.tools
language sql stable as $$
  select * from yoke_private.tools t where t.tenant_id is null or t.tenant_id = p_tenant_id
$$;
