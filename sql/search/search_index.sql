-- The forum messages that have a query's words, in these conversations or else in the tenant.
create or replace function yoke_private.search_index(p_tenant_id text, p_conversation_ids uuid[], p_query tsquery)
returns table (id uuid, conversation_id uuid, branch_id uuid, seq integer)
language plpgsql stable
-- A bitmap that outgrows work_mem forgets rows, and every message on their pages is parsed again.
set enable_bitmapscan = on set enable_seqscan = off set enable_indexscan = off set work_mem = '32MB' as $$
declare
  v_keys bigint[] := case when p_conversation_ids is null then array[hashtextextended(p_tenant_id, 0)]
    else array(select yoke_private.search_key(c, b) from unnest(p_conversation_ids) c, unnest('{0,-1}'::int[]) b) end;
begin
  return query select m.id, m.conversation_id, m.branch_id, m.seq from yoke.messages m
    where not m.in_monologue and yoke_private.search_vector(yoke_private.search_text(m.body)) @@ p_query
      and yoke_private.search_keys(m.tenant_id, m.conversation_id, m.seq) && v_keys
      and m.tenant_id || '' = p_tenant_id;
end $$;
