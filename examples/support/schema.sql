create schema shop;
create table shop.orders (tenant_id text, id text, customer text not null, cents integer not null, primary key (tenant_id, id));
create table shop.refunds (
  tenant_id text, order_id text, cents integer not null,
  primary key (tenant_id, order_id), foreign key (tenant_id, order_id) references shop.orders
);
insert into shop.orders values ('shop', '1001', 'ada', 4900), ('shop', '1002', 'ada', 1250), ('shop', '2001', 'bob', 9900);

-- The model names the order. Yoke names the tenant and the conversation, whose key is the customer.
create view shop.orders_by_conversation as
select c.id as conversation_id, o.* from shop.orders o join yoke.conversations c on c.key = o.customer and c.tenant_id = o.tenant_id;

create function shop.find_order(input jsonb, context jsonb) returns jsonb
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select jsonb_build_object('id', o.id, 'cents', o.cents) from shop.orders_by_conversation o
  where o.conversation_id = (context ->> 'conversationId')::uuid and o.id = input ->> 'id'
$$;

-- A SQL tool, which the worker runs.
select from yoke.tool_define(
  name => 'find_order', description => 'Look up one of this customer''s orders. Null if there is none.',
  input_schema => '{"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}',
  handler => 'shop.find_order'
);

-- An external tool, which `app.py payments` runs once a person has approved the call.
select from yoke.tool_define(
  name => 'refund', description => 'Refund an order in full.',
  input_schema => '{"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}',
  approval => true
);

select from yoke.agent_create('shop', 'support', '{
  "instructions": "You are a shop''s support agent. Look an order up before you refund it, and be brief.",
  "tools": ["find_order", "refund"]
}');
