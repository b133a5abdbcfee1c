-- Only hashes are stored, so a copy of the database opens nothing.
create table yoke_private.api_keys (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  name text,
  hint text not null,
  secret_hash bytea not null,
  created_at timestamptz not null default yoke_private.now(),
  revoked_at timestamptz,
  primary key (id, tenant_id),
  unique (secret_hash, tenant_id)
);
create index api_keys_tenant on yoke_private.api_keys (tenant_id, id);

create table yoke_private.actor_tokens (
  secret_hash bytea not null,
  tenant_id text not null,
  key_id uuid not null,
  actor_id uuid not null,
  expires_at timestamptz not null,
  primary key (secret_hash, tenant_id),
  foreign key (key_id, tenant_id) references yoke_private.api_keys on delete cascade,
  foreign key (actor_id, tenant_id) references yoke.actors on delete cascade
);
create index actor_tokens_key on yoke_private.actor_tokens (key_id, expires_at);
create index actor_tokens_actor on yoke_private.actor_tokens (actor_id);
