-- The last messages of the period that a question names, as hits of one word. They answer a question that has little
-- else to go by, such as "What did we discuss yesterday?"
create or replace function yoke_private.recall_period_hits(
  p_scope yoke_private.recall_scope, p_word integer, p_max_rows integer
) returns yoke_private.recall_hit[]
language plpgsql stable as $$
begin
  return array(
    select (
      p_word, m.id, m.conversation_id, m.branch_id, m.seq, m.author_participant_id, m.created_at, pg_column_size(m.body)
    )::yoke_private.recall_hit
    from unnest(p_scope.period_forums) f, yoke_private.seq_before(f.id, f.last_seq, upper(p_scope.period)) last_seq (n),
      lateral (
        select * from yoke.messages m
        where m.conversation_id = f.id and m.seq <= last_seq.n order by m.seq desc limit p_max_rows
      ) m
    where p_scope.period @> m.created_at and m.erased_at is null
      and yoke_private.recall_covers(p_scope, m.id, m.branch_id, m.seq)
    limit p_max_rows
  );
end $$;
