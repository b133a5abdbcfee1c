-- The ids of the messages that best answer a question, best first. Scores compare only within one call.
-- With `p_matches_only`, it leaves out those that score by their neighbours alone.
create or replace function yoke_private.recall_rank(
  p_tenant_id text, p_viewer_id uuid, p_question text, p_conversation_id uuid, p_branch_id uuid, p_before_id uuid,
  p_max_rows integer, p_matches_only boolean default false, p_time_zone text default 'UTC'
) returns table (id uuid, score float8)
language plpgsql stable as $$
declare
  v_parts record := yoke_private.question_parts(p_question);
  v_scope yoke_private.recall_scope := yoke_private.recall_scope_of(
    p_tenant_id, p_viewer_id, p_conversation_id, p_branch_id, p_before_id,
    yoke_private.question_period(v_parts.wanted, p_time_zone)
  );
  v_filter yoke_private.search_term[] :=
    case when v_parts.filter is not null then yoke_private.search_terms(v_parts.filter) end;
  v_required tsquery := yoke_private.search_tsquery(v_filter);
  v_shortlist_size constant integer := p_max_rows + 20;
  v_queries tsquery[];
  v_words yoke_private.recall_word[];
  v_hits yoke_private.recall_hit[];
  v_weights float8[];
  v_named_stints uuid[];
  v_name_words text[];
  v_given uuid[] := '{}';
  v_reading interval := '0';
  v_is_match boolean;
  v_has_phrase boolean := exists (select from unnest(v_filter) t where not t.negated);
begin
  -- 1. Ask the index for each word. The period counts as one more, of little weight.
  select coalesce(array_agg(coalesce(w.query && v_required, w.query) order by w.place), '{}'),
    array_agg((w.word, null, w.query, w.pair)::yoke_private.recall_word order by w.place)
  into v_queries, v_words
  from (
    select *, case when lag(w.place) over said = w.place - 1 then format(' %s %s ', lag(w.word) over said, w.word) end
    from yoke_private.question_words(v_parts.wanted) w window said as (order by w.place)
  ) w (place, word, forms, query, pair);
  select * into v_hits, v_weights from yoke_private.recall_gather(v_scope, v_queries, p_max_rows);
  if v_scope.period is not null then
    v_words := v_words || (null, null, null, null)::yoke_private.recall_word;
    v_weights := v_weights || 0.5::float8;
    v_hits := v_hits || yoke_private.recall_period_hits(v_scope, cardinality(v_words), v_shortlist_size);
  end if;

  -- 2. Keep the best. A speaker's name in a text is mostly someone greeting them, so it then weighs less.
  select * into v_hits, v_named_stints, v_name_words
  from yoke_private.recall_shortlist(v_scope, v_parts.wanted, v_hits, v_weights, v_shortlist_size);
  for v_word in 1..coalesce(cardinality(v_words), 0) loop
    v_words[v_word].weight := v_weights[v_word]
      * case when v_words[v_word].word = any (v_name_words) then 0.3 else 1 end;
  end loop;

  -- 3. Score them and their neighbours by their text, and give those that pass the filter. The index knows nothing of
  -- word order, so near misses may have crowded a phrase out. Other messages with its words come next.
  for id, score in
    (
      select s.id, s.score from yoke_private.recall_score(v_scope, v_hits, v_words, v_named_stints) s
      where s.is_match or not p_matches_only order by s.score desc, s.id desc
    ) union all (
      select h.id, 0 from unnest(yoke_private.recall_scan(v_scope, 0, v_required)) h
      where v_has_phrase order by h.id desc
    ) union all (
      select h.id, 0 from unnest(yoke_private.recall_scan(v_scope, 0, v_required, 1000)) h where v_has_phrase
    )
  loop
    continue when id = any (v_given);
    if v_filter is not null then
      select r.* into v_reading, v_is_match
      from yoke.messages m, yoke_private.search_read(m.body, v_filter, v_reading) r where m.id = recall_rank.id;
      continue when not v_is_match;
    end if;
    return next;
    v_given := v_given || id;
    exit when cardinality(v_given) = p_max_rows;
  end loop;

  -- 4. If the page is still short, only a search can tell whether the phrase was said.
  if v_has_phrase and cardinality(v_given) < p_max_rows then
    return query select m.id, 0::float8 from yoke.conversation_search(
      p_tenant_id, p_viewer_id, v_parts.filter, p_conversation_id, p_branch_id, p_before_id, p_max_rows
    ) m
    where m.id <> all (v_given) limit p_max_rows - cardinality(v_given);
  end if;
end $$;

call yoke_private.pin_plans('yoke_private.recall_rank');
