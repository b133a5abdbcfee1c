-- Reads the shortlisted messages and the two on either side of each, and scores them all.
-- A word counts in full for the message that has it, and in part for those nearby: most for what follows a question.
create or replace function yoke_private.recall_score(
  p_scope yoke_private.recall_scope, p_hits yoke_private.recall_hit[], p_words yoke_private.recall_word[],
  p_named_stints uuid[]
) returns table (id uuid, score float8, is_match boolean)
language plpgsql stable as $$
begin
  return query
  with asked as materialized (
    select w.*, 1::bigint << w.ordinality::integer as bit from unnest(p_words) with ordinality w
  ), places as (
    -- Each bit of `words` stands for a word of the question.
    select h.conversation_id, h.seq + step as seq,
      bit_or(case when step = 0 then 1::bigint << h.word else 0 end) as words
    from unnest(p_hits) h, generate_series(-2, 2) step group by 1, 2
  ), read as materialized (
    select m.id, m.conversation_id, m.seq, p.words, m.text like '%?' as is_question, m.bytes < 3000 as is_short,
      case when p_scope.branch_ids is null then m.branch_id end as line,
      ' ' || yoke_private.search_split(left(m.text, 2000)) || ' ' as text,
      yoke_private.recall_boost(m.author_id = any (p_named_stints), p_scope.period, m.created_at, m.bytes) as boost
    from places p, lateral (
      select m.id, m.conversation_id, m.branch_id, m.seq, m.author_participant_id as author_id, m.created_at,
        pg_column_size(m.body) as bytes,
        -- A long message is judged by what the index said of it, and says nothing about its neighbours.
        case when pg_column_size(m.body) < 3000 then yoke_private.search_text(m.body) else '' end as text
      from yoke.messages m
      where m.conversation_id = p.conversation_id and m.seq = p.seq and m.erased_at is null
        and yoke_private.recall_covers(p_scope, m.id, m.branch_id, m.seq)
      limit 1
    ) m
  ), matched as (
    select r.id, r.conversation_id, r.line, r.seq, r.is_question, r.is_short, r.boost, found.pairs,
      r.words | found.words as words
    from read r, yoke_private.search_vector(r.text) vector, lateral (
      select coalesce(bit_or(w.bit), 0) as words,
        coalesce(sum(w.weight) filter (where strpos(r.text, w.pair) > 0), 0) as pairs
      from asked w where vector @@ w.query
    ) found
  ), placed as (
    select m.id, m.boost, m.words, m.pairs,
      bit_or(m.words) filter (where m.is_question) over (nearby range between 1 preceding and 1 preceding) as posed,
      bit_or(m.words) filter (where m.is_short) over (nearby range between 2 preceding and 1 preceding) as earlier,
      bit_or(m.words) filter (where m.is_short) over (nearby range between 1 following and 2 following) as later
    from matched m window nearby as (partition by m.conversation_id, m.line order by m.seq)
  )
  select p.id, p.boost * (p.pairs / 2 + s.weight), p.words <> 0
  from placed p, lateral (
    select sum(w.weight * case
      when p.words & w.bit <> 0 then 1
      when p.posed & w.bit <> 0 then 0.8
      when p.earlier & w.bit <> 0 then 0.55
      when p.later & w.bit <> 0 then 0.35
    end::float8) as weight
    from asked w
  ) s
  where s.weight is not null;
end $$;
