-- Finds a bounded number of hits for each word, and weighs each word by how rare it is in the scope.
-- The index cannot stop early, so a word is looked up in the whole scope only if the sample shows that it is rare.
create or replace function yoke_private.recall_gather(
  p_scope yoke_private.recall_scope, p_queries tsquery[], p_max_rows integer,
  out hits yoke_private.recall_hit[], out weights float8[]
)
language plpgsql stable as $$
declare
  v_max_hits constant integer := greatest(p_max_rows, 100);
  v_is_sampled constant boolean := p_scope.sample_size < p_scope.size;
  v_found yoke_private.recall_hit[];
  v_rates float8[];
  v_common integer[] := '{}';
  v_unread integer[] := '{}';
  v_set integer[];
  v_word integer;
  v_query tsquery;
begin
  hits := '{}';
  -- 1. Each word by itself.
  for v_word in 1..cardinality(p_queries) loop
    v_found := yoke_private.recall_scan(p_scope, v_word, p_queries[v_word]);
    v_rates[v_word] := (cardinality(v_found) + 0.5) / (p_scope.sample_size + 1);
    if cardinality(v_found) > v_max_hits then
      hits := hits || array(select h from unnest(v_found) h order by h.id desc limit v_max_hits);
      v_common := v_common || v_word;
    elsif v_is_sampled and cardinality(v_found) > 2 and v_rates[v_word] * p_scope.size > 2 * v_max_hits then
      hits := hits || v_found;
      v_common := v_common || v_word;
      v_unread := v_unread || v_word;
    elsif v_is_sampled then
      hits := hits || v_found;
      v_found := yoke_private.recall_scan(p_scope, v_word, p_queries[v_word], v_max_hits + 1);
      hits := hits || v_found;
      if cardinality(v_found) > v_max_hits then
        v_rates[v_word] := greatest(v_rates[v_word], (v_max_hits + 1.5) / (p_scope.size + 1));
        v_common := v_common || v_word;
      else
        v_rates[v_word] := (cardinality(v_found) + 0.5) / (p_scope.size + 1);
      end if;
    else
      hits := hits || v_found;
    end if;
    weights[v_word] := greatest(-ln(v_rates[v_word]), 0.01);
  end loop;

  -- 2. Common words together.
  for v_set in select * from yoke_private.recall_combinations(v_common, v_rates, p_scope.size, v_max_hits) loop
    v_query := (select string_agg('(' || p_queries[w]::text || ')', '&') from unnest(v_set) w);
    hits := hits || array(
      select (
        w, h.id, h.conversation_id, h.branch_id, h.seq, h.author_id, h.created_at, h.bytes
      )::yoke_private.recall_hit
      from unnest(yoke_private.recall_scan(p_scope, null, v_query, 2 * v_max_hits)) h, unnest(v_set) w
    );
  end loop;

  -- 3. More of any word, if the page would otherwise be short.
  foreach v_word in array v_unread loop
    exit when (select count(distinct h.id) from unnest(hits) h) >= p_max_rows;
    hits := hits || yoke_private.recall_scan(p_scope, v_word, p_queries[v_word], v_max_hits);
  end loop;
end $$;
