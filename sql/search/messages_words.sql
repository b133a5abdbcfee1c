-- With the scopes in the index, a search reads only the matches in its own.
-- New entries wait in a list that every search reads, and that a post empties when it is full, so the list is short.
create index messages_words on yoke.messages using gin (
  yoke_private.search_vector(yoke_private.search_text(body)), yoke_private.search_keys(tenant_id, conversation_id, seq)
) with (gin_pending_list_limit = 512) where not in_monologue;
