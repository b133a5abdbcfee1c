-- The messages that the index has for a query, as hits of one word, in no order: the first `p_max_rows` in the scope,
-- or without that number, all those in its sample.
create or replace function yoke_private.recall_scan(
  p_scope yoke_private.recall_scope, p_word integer, p_query tsquery, p_max_rows integer default null
) returns yoke_private.recall_hit[]
language plpgsql stable
-- A bitmap that outgrows work_mem forgets rows, and every message on their pages is parsed again.
set enable_bitmapscan = on set enable_material = off set work_mem = '32MB' as $$
declare
  v_keys bigint[] := case when p_max_rows is null then p_scope.sample_keys else p_scope.keys end;
  -- For each row, the index looks at every key that it was given.
  v_batch constant integer := 48;
  -- Going through the entries of a key that most messages have costs more than it saves. So such a scope is first
  -- read without keys, until that meets too many rows of others. The rows and their order are the same either way.
  v_is_keyed boolean := not (p_scope.is_dominant and p_max_rows is not null and cardinality(v_keys) <= v_batch);
  v_hits yoke_private.recall_hit[];
  v_read integer;
begin
  loop
    select coalesce(array_agg(m.hit) filter (where m.is_in_scope), '{}'), count(*) into v_hits, v_read from (
      select * from (
        select (
            p_word, m.id, m.conversation_id, m.branch_id, m.seq, m.author_participant_id, m.created_at,
            pg_column_size(m.body)
          )::yoke_private.recall_hit as hit,
          m.tenant_id = p_scope.tenant_id and yoke_private.recall_covers(p_scope, m.id, m.branch_id, m.seq)
            and coalesce(m.conversation_id = any (p_scope.forum_ids), (
              select not exists (select from yoke_private.child_by_id(p.conversation_id)) from yoke.participants p
              where p.actor_id = p_scope.viewer_id and p.conversation_id = m.conversation_id and p.left_at is null
              limit 1
            )) as is_in_scope
        from (
          select m.* from yoke.messages m
          where not v_is_keyed and not m.in_monologue
            and yoke_private.search_vector(yoke_private.search_text(m.body)) @@ p_query
          union all
          select m.* from generate_series(1, cardinality(v_keys), v_batch) first, lateral (
            select * from yoke.messages m
            where not m.in_monologue and yoke_private.search_vector(yoke_private.search_text(m.body)) @@ p_query
              and yoke_private.search_keys(m.tenant_id, m.conversation_id, m.seq) && v_keys[first : first + v_batch - 1]
            offset 0
          ) m
          where v_is_keyed
        ) m
        offset 0
      ) m
      where m.is_in_scope or not v_is_keyed limit case when v_is_keyed then p_max_rows else p_max_rows * 5 / 4 end
    ) m;
    exit when v_is_keyed or v_read < p_max_rows * 5 / 4 or cardinality(v_hits) >= p_max_rows;
    v_is_keyed := true;
  end loop;
  return v_hits[: coalesce(p_max_rows, cardinality(v_hits))];
end $$;
