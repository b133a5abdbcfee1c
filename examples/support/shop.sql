-- The app's own tables. Each shop is a tenant, and a customer's name is the key of their actor in Yoke.
create schema if not exists shop;

create table if not exists shop.plans (name text primary key, return_days integer not null);

create table if not exists shop.customers (
  tenant_id text,
  name text,
  plan text not null references shop.plans,
  primary key (tenant_id, name)
);

create table if not exists shop.orders (
  tenant_id text,
  id text,
  customer text not null,
  cents integer not null,
  delivered_on date not null,
  primary key (tenant_id, id),
  foreign key (tenant_id, customer) references shop.customers
);

create table if not exists shop.refunds (
  tenant_id text,
  order_id text,
  cents integer not null,
  primary key (tenant_id, order_id),
  foreign key (tenant_id, order_id) references shop.orders
);

create table if not exists shop.tickets (
  tenant_id text,
  customer text,
  forum_id uuid not null,
  primary key (tenant_id, customer),
  foreign key (tenant_id, customer) references shop.customers,
  foreign key (forum_id, tenant_id) references yoke.conversations (id, tenant_id) on delete cascade
);

insert into shop.plans values ('free', 30), ('pro', 90) on conflict do nothing;

-- Both shops have an Ada and an order 1001, which have nothing to do with each other.
insert into shop.customers values ('acme', 'ada', 'pro'), ('acme', 'bob', 'free'), ('globex', 'ada', 'free')
on conflict do nothing;

insert into shop.orders values
  ('acme', '1001', 'ada', 4900, current_date - 45),
  ('acme', '1002', 'ada', 1250, current_date - 3),
  ('acme', '2001', 'bob', 9900, current_date - 3),
  ('globex', '1001', 'ada', 1500, current_date - 45)
on conflict do nothing;
