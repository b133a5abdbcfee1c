-- The stints that conversation_add_staff began. A stint is one of them from its start to its end, or never.
create table yoke_private.staff (
  participant_id uuid not null,
  tenant_id text not null,
  primary key (participant_id, tenant_id),
  foreign key (participant_id, tenant_id) references yoke.participants on delete cascade
);
