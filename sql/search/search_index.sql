-- The forum messages that have a query's words, in these conversations or else in the tenant.
create or replace function yoke_private.search_index(p_tenant_id text, p_conversation_ids uuid[], p_query tsquery)
returns table (id uuid, conversation_id uuid, branch_id uuid, seq integer)
language plpgsql stable
-- A bitmap that outgrows work_mem forgets rows, and every message on their pages is parsed again.
set enable_bitmapscan = on set enable_seqscan = off set enable_indexscan = off set work_mem = '32MB' as $$
begin
  if p_conversation_ids is null then
    return query select m.id, m.conversation_id, m.branch_id, m.seq from yoke.messages m
      where not m.in_monologue and yoke_private.search_words(m.body) @@ p_query
        and array[m.tenant_id] && array[p_tenant_id];
  else
    return query select m.id, m.conversation_id, m.branch_id, m.seq from yoke.messages m
      where not m.in_monologue and yoke_private.search_words(m.body) @@ p_query
        and array[m.conversation_id] && p_conversation_ids;
  end if;
end $$;
