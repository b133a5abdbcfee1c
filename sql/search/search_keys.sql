-- The scopes in which a message is indexed. Two scopes may share a hash, so whoever reads by key also checks the row.
create or replace function yoke_private.search_keys(p_tenant_id text, p_conversation_id uuid, p_seq integer)
returns bigint[]
language sql immutable as $$
  select array[
    pg_catalog.hashtextextended(p_tenant_id, 0), yoke_private.search_key(p_conversation_id, p_seq / 512),
    yoke_private.search_key(p_conversation_id, case when p_seq < 512 then 0 else -1 end)
  ]
$$;
