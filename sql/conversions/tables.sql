-- What a worker made of a blob. It is kept here and not in storage, so that it goes in the commit that erases the blob.
create table yoke_private.conversions (
  tenant_id text not null,
  blob_id uuid not null,
  -- Of the picture or PDF that a model gets. Its bytes are `data` or, if that is null, the blob's own.
  media_type text,
  data bytea,
  text text,
  note text,
  -- False for a note that another try might not give, whose time is therefore never extended.
  is_final boolean not null,
  expires_at timestamptz not null,
  primary key (blob_id, tenant_id),
  foreign key (blob_id, tenant_id) references yoke.blobs on delete cascade,
  check (octet_length(data) <= 1048576 and octet_length(text) <= 1048576)
);
create index conversions_expiry on yoke_private.conversions (expires_at);
