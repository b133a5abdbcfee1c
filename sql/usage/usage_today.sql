-- What an agent, and all of its tenant's agents together, have used since midnight UTC.
create or replace function yoke_private.usage_today(
  p_tenant_id text, p_agent text, out agent_tokens bigint, out agent_cost numeric, out tenant_cost numeric
)
language plpgsql stable as $$
begin
  select sum(d.input_tokens + d.output_tokens) filter (where d.agent = p_agent),
    sum(d.cost) filter (where d.agent = p_agent), sum(d.cost)
  into agent_tokens, agent_cost, tenant_cost
  from yoke_private.usage_days d where d.tenant_id = p_tenant_id and d.day = yoke_private.today();
end $$;

call yoke_private.pin_plans('yoke_private.usage_today');
