-- With the conversation and the tenant in the index, a search reads only the matches in its own scope.
-- New entries wait in a list that every search reads, and that a post empties when it is full, so the list is short.
create index messages_search on yoke.messages
  using gin (yoke_private.search_words(body), (array[conversation_id]), (array[tenant_id]))
  with (gin_pending_list_limit = 512) where not in_monologue;
