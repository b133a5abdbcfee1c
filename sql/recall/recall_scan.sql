-- The messages of a scope that the index has for a query under some keys, as hits of one word, in no order.
create or replace function yoke_private.recall_scan(
  p_scope yoke_private.recall_scope, p_word integer, p_query tsquery, p_keys bigint[], p_max_rows integer
) returns yoke_private.recall_hit[]
language plpgsql stable
-- A bitmap that outgrows work_mem forgets rows, and every message on their pages is parsed again.
set enable_bitmapscan = on set enable_material = off set work_mem = '32MB' as $$
declare
  -- For each row, the index looks at every key that it was given.
  v_batch constant integer := 48;
begin
  return array(
    select (
      p_word, m.id, m.conversation_id, m.branch_id, m.seq, m.author_participant_id, m.created_at, pg_column_size(m.body)
    )::yoke_private.recall_hit
    from generate_series(1, cardinality(p_keys), v_batch) first, lateral (
      select * from yoke.messages m
      where not m.in_monologue and yoke_private.search_vector(yoke_private.search_text(m.body)) @@ p_query
        and yoke_private.search_keys(m.tenant_id, m.conversation_id, m.seq) && p_keys[first : first + v_batch - 1]
      offset 0
    ) m
    where m.tenant_id = p_scope.tenant_id and yoke_private.recall_covers(p_scope, m.id, m.branch_id, m.seq)
      and coalesce(m.conversation_id = any (p_scope.forum_ids), (
        select not exists (select from yoke_private.child_by_id(p.conversation_id)) from yoke.participants p
        where p.actor_id = p_scope.viewer_id and p.conversation_id = m.conversation_id and p.left_at is null limit 1
      ))
    limit p_max_rows
  );
end $$;
