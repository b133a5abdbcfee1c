create table yoke_private.documents (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  collection text not null,
  key text not null,
  title text not null,
  url text,
  size_bytes integer not null,
  body_sha256 bytea not null,
  created_at timestamptz not null default yoke_private.now(),
  updated_at timestamptz not null default yoke_private.now(),
  primary key (id, tenant_id),
  constraint documents_key unique (tenant_id, collection, key)
);
-- For pages. The condition keeps a lookup by key from choosing these, as it would if planned while the table is empty.
create index documents_of_tenant on yoke_private.documents (tenant_id, id) where id is not null;
create index documents_of_collection on yoke_private.documents (tenant_id, collection, id) where id is not null;

-- Only `ordinal` ever changes, so whatever is made from a passage holds for as long as its row is there.
-- A search reads many rows, which is why they are not compressed.
create table yoke_private.passages (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  document_id uuid not null,
  -- Of its collection, key, title, headings and text.
  fingerprint bigint not null,
  ordinal integer not null,
  -- The fingerprints of its words, each with its tenant and collection, and how much each counts here.
  terms bigint[] not null,
  weights smallint[] not null,
  headings text[] not null,
  text text not null,
  primary key (id, tenant_id),
  unique (fingerprint, tenant_id),
  foreign key (document_id, tenant_id) references yoke_private.documents on delete cascade
) with (toast_tuple_target = 8160);
create index passages_of_document on yoke_private.passages (document_id);

-- The passages that have each term. Unlike a GIN index, it can be read in part, so a very common word costs no more
-- than a fairly common one. Nothing is counted in a shared row, so writers of different documents never wait.
create table yoke_private.postings (
  term bigint not null,
  fingerprint bigint not null,
  tier smallint not null,
  weight smallint not null,
  primary key (term, tier, fingerprint) include (weight)
);
