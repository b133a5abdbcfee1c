-- Apart from yoke.conversations, whose shape apps have prepared, and whose keys belong to forums alone.
create table yoke_private.children (
  id uuid not null,
  tenant_id text not null,
  parent_id uuid not null,
  root_id uuid not null,
  key text,
  primary key (id, tenant_id),
  foreign key (id, tenant_id) references yoke.conversations on delete cascade
);
create index children_by_parent on yoke_private.children (parent_id, id);
create unique index children_keys on yoke_private.children (key, parent_id, tenant_id) where key is not null;
