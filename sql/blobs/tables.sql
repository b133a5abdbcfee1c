create table yoke.blobs (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  mime_type text not null,
  size_bytes bigint not null,
  sha256 text not null,
  storage_key text not null,
  filename text,
  width integer,
  height integer,
  duration_ms integer,
  uploader_actor_id uuid,
  metadata jsonb not null default '{}',
  created_at timestamptz not null default yoke_private.now(),
  primary key (id, tenant_id),
  unique (storage_key, tenant_id)
);
comment on table yoke.blobs is 'What is known about a file whose bytes are in object storage.';
comment on column yoke.blobs.storage_key is 'The object''s path below the tenant''s own prefix.';

create table yoke_private.blob_uses (
  tenant_id text not null,
  blob_id uuid not null,
  message_id uuid not null,
  conversation_id uuid not null,
  primary key (message_id, blob_id, tenant_id),
  foreign key (blob_id, tenant_id) references yoke.blobs on delete cascade,
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade
);
create index blob_uses_blob on yoke_private.blob_uses (blob_id, conversation_id);

-- The objects of deleted blobs, until a worker has removed them. It has no tenant_id, and so outlasts tenant_delete.
create table yoke_private.blob_trash (
  path text primary key,
  trashed_at timestamptz not null default yoke_private.now(),
  due_at timestamptz not null default yoke_private.now(),
  outcome text, -- of the latest try: absent, elsewhere or failed
  passed_by text[] not null default '{}' -- the profiles of workers that lack it, and whose storage is not the server's
);
create index blob_trash_due on yoke_private.blob_trash (due_at);

-- The id in the storage that a server has most recently said that it uses.
create table yoke_private.blob_storage (
  singleton boolean primary key default true check (singleton),
  id text
);
