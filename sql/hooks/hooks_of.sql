-- The hooks that apply to an agent now, in the order in which they run, or null.
create or replace function yoke_private.hooks_of(p_actor_id uuid) returns jsonb
language plpgsql stable as $$
begin
  return (
    select jsonb_agg(jsonb_build_object(
      'agent', h.agent, 'kind', h.kind, 'handler', h.handler, 'timeoutMs', ceil(extract(epoch from h.timeout) * 1000)
    ) order by h.agent <> '*')
    from (
      select distinct h.agent, h.kind, h.handler, h.timeout from yoke.actor_instances i, yoke_private.bound_hooks h
      where i.actor_id = p_actor_id and h.agent in ('*', i.name)
        and coalesce(h.only_tenant_id, i.tenant_id) = i.tenant_id
    ) h
  );
end $$;
