-- The index's key for a block of 512 seqs in a forum. Block -1 stands for all after the first, so that a message in a
-- short forum needs one key, and any forum can be read with two.
create or replace function yoke_private.search_key(p_conversation_id uuid, p_block integer) returns bigint
language sql immutable as $$
  select pg_catalog.uuid_hash_extended(p_conversation_id, p_block)
$$;
