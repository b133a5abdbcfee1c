-- What has been used since midnight UTC: by an agent, by its tenant's agents but p_named, and by all of them.
create or replace function yoke_private.usage_today(
  p_tenant_id text, p_agent text, p_named text[] default '{}', out agent_tokens bigint, out agent_cost numeric,
  out unnamed_tokens bigint, out unnamed_cost numeric, out tenant_cost numeric
)
language plpgsql stable as $$
begin
  select sum(d.input_tokens + d.output_tokens) filter (where d.agent = p_agent),
    sum(d.cost) filter (where d.agent = p_agent),
    sum(d.input_tokens + d.output_tokens) filter (where d.agent <> all (p_named)),
    sum(d.cost) filter (where d.agent <> all (p_named)), sum(d.cost)
  into agent_tokens, agent_cost, unnamed_tokens, unnamed_cost, tenant_cost
  from yoke_private.usage_days d where d.tenant_id = p_tenant_id and d.day = yoke_private.today();
end $$;

call yoke_private.pin_plans('yoke_private.usage_today');
