-- The messages that a viewer's search has to consider: those of one timeline, or else of all the viewer's forums.
create or replace function yoke_private.search_candidates(
  p_tenant_id text, p_viewer_id uuid, p_query tsquery, p_conversation yoke.conversations, p_branch_id uuid
) returns table (id uuid, conversation_id uuid)
language plpgsql stable as $$
declare
  v_ids uuid[];
begin
  if p_conversation.join_id is not null then
    return query select m.id, m.conversation_id from yoke.messages m where m.conversation_id = p_conversation.id;
  elsif p_conversation.id is not null then
    return query select m.id, m.conversation_id
      from yoke_private.search_index(p_tenant_id, array[p_conversation.id], p_query) m,
        yoke_private.lineage(p_branch_id) l
      where m.conversation_id = p_conversation.id and m.branch_id is not distinct from l.branch_id
        and m.seq <= l.through_seq;
  else
    -- Past this many conversations, it is cheaper to take the tenant's matches and drop those of others.
    v_ids := array(
      select p.conversation_id from yoke.participants p
      where p.actor_id = p_viewer_id and p.tenant_id = p_tenant_id and p.left_at is null limit 1001
    );
    return query select m.id, m.conversation_id
      from yoke_private.search_index(p_tenant_id, case when cardinality(v_ids) <= 1000 then v_ids end, p_query) m;
  end if;
end $$;
