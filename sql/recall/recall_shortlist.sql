-- The hits that are worth reading, going by the index alone, with the stints and the words of the speakers that the
-- question names.
create or replace function yoke_private.recall_shortlist(
  p_scope yoke_private.recall_scope, p_question text, p_hits yoke_private.recall_hit[], p_weights float8[],
  p_max_rows integer, out hits yoke_private.recall_hit[], out named_stints uuid[], out name_words text[]
)
language plpgsql stable as $$
declare
  v_question text := yoke_private.search_split(p_question);
begin
  with messages as (
    select h.id, h.conversation_id, h.seq, h.author_id, h.created_at, h.bytes, sum(p_weights[h.word]) as weight
    from (select distinct on (h.id, h.word) * from unnest(p_hits) h) h
    group by h.id, h.conversation_id, h.seq, h.author_id, h.created_at, h.bytes
  ), best as (
    select m.id, m.author_id, yoke_private.recall_boost(false, p_scope.period, m.created_at, m.bytes) * (
      m.weight + 0.2 * least(m.weight * 2, sum(m.weight) over nearby - m.weight)
    ) as score
    from messages m
    window nearby as (partition by m.conversation_id order by m.seq range between 2 preceding and 2 following)
    order by 3 desc, m.id desc limit p_max_rows + 100
  ), speakers as (
    select s.stints, yoke_private.question_names(
      v_question, (select a.metadata ->> 'name' from yoke.actors a where a.id = s.actor_id)
    ) as words
    from (
      select (select p.actor_id from yoke.participants p where p.id = b.author_id) as actor_id, array_agg(b.author_id)
      from (select distinct b.author_id from best b) b group by 1
    ) s (actor_id, stints)
  ), named as (
    select array(select unnest(s.stints) from speakers s where s.words is not null) as stints,
      array(select unnest(s.words) from speakers s) as words
  ), chosen as (
    select array(
      select b.id from best b
      order by b.score * yoke_private.recall_boost(b.author_id = any (n.stints), null, null, 0) desc, b.id desc
      limit p_max_rows
    ) as ids, n.*
    from named n offset 0
  )
  select array(select h from unnest(p_hits) h where h.id = any (c.ids)), c.stints, c.words
  into hits, named_stints, name_words from chosen c;
end $$;
