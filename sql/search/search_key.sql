-- The index's key for a forum (block 0), or for one of its later blocks of 512 seqs.
create or replace function yoke_private.search_key(p_conversation_id uuid, p_block integer) returns bigint
language sql immutable as $$
  select pg_catalog.uuid_hash_extended(p_conversation_id, p_block)
$$;
