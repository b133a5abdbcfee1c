-- A SQL tool, which the worker runs. The model names the order, but Yoke names the tenant and who is asking.
create or replace function shop.find_order(input jsonb, context jsonb) returns jsonb
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select jsonb_build_object('id', id, 'cents', cents, 'daysSinceDelivery', current_date - delivered_on)
  from shop.orders
  where tenant_id = context ->> 'tenantId' and customer = context #>> '{requester,key}' and id = input ->> 'id'
$$;

select from yoke.tool_define(
  name => 'find_order',
  description => 'Look up one of this customer''s orders. Null if there is none.',
  input_schema => '{"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}',
  handler => 'shop.find_order'
);

-- An external tool, which `app.py payments` runs once a person has approved the call.
select from yoke.tool_define(
  name => 'refund',
  description => 'Refund an order in full, to the card that paid for it.',
  input_schema => '{"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}',
  approval => true
);

-- Before each step of any agent, add the customer's plan to the prompt.
create or replace function shop.add_plan(context jsonb) returns jsonb
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select jsonb_build_object(
    'instructions', format('The customer is on the %s plan, with %s days for returns.', p.name, p.return_days)
  )
  from shop.customers c join shop.plans p on p.name = c.plan
  where c.tenant_id = context ->> 'tenantId' and c.name = context #>> '{requester,key}'
$$;

select from yoke.hook_define('*', 'prepare', 'shop.add_plan');

-- After each step, keep a reply with a card number back until a person has seen it.
create or replace function shop.hold_cards(context jsonb) returns jsonb
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select case
    when context ->> 'text' ~ '\d([ -]?\d){12,18}' then '{"action": "hold", "reason": "It has a card number"}'::jsonb
    else '{"action": "send"}'
  end
$$;

select from yoke.hook_define('*', 'review', 'shop.hold_cards');

revoke execute on function shop.find_order, shop.add_plan, shop.hold_cards from public;

-- Every shop gets three agents. Triage hands the customer over to billing, which has policy as a sub-agent.
select from (values ('acme'), ('globex')) shops (tenant_id),
  yoke.agent_create(shops.tenant_id, 'triage', '{
    "instructions": "You greet a shop''s customers, and are brief. Hand refunds and payments over to billing.",
    "tools": ["find_order"],
    "handoffs": ["billing"]
  }') triage,
  yoke.agent_create(shops.tenant_id, 'billing', '{
    "instructions": "You handle a shop''s refunds, and are brief. Ask policy about an order before you refund it.",
    "tools": ["refund"],
    "agents": ["policy"]
  }') billing,
  yoke.agent_create(shops.tenant_id, 'policy', '{
    "instructions": "Look the order up. It is refundable if the customer''s days for returns have not run out.",
    "tools": ["find_order"],
    "output": {
      "type": "object",
      "properties": {"orderId": {"type": "string"}, "isRefundable": {"type": "boolean"}, "reason": {"type": "string"}},
      "required": ["orderId", "isRefundable", "reason"]
    }
  }') policy;
