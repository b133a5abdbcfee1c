-- The passages that a step cites in the text that may leave its monologue, in the order of their first use. The trace
-- only points to them: each must be in a result of the step's own turn, and its number must have outlasted the review.
create or replace function yoke_private.step_citations(p_step yoke.messages)
returns table (number integer, passage jsonb, result_message_id uuid)
language plpgsql stable as $$
declare
  v_text text := yoke_private.cleared_parts(p_step.body, p_step.trace) #>> '{0,text}';
begin
  return query
    select cited.number, found.passage, result.id
    from rows from (jsonb_to_recordset(p_step.trace -> 'citations') as (number integer, seq integer, marker text))
        with ordinality cited,
      -- `limit 1` makes the join one lookup by key.
      lateral (
        select * from yoke.messages m where m.conversation_id = p_step.conversation_id and m.seq = cited.seq limit 1
      ) result,
      jsonb_path_query_first(
        result.body, '$.parts[0].output.passages[*] ? (@.cite == $marker)', jsonb_build_object('marker', cited.marker)
      ) found (passage)
    where result.turn_id = p_step.turn_id and found.passage is not null
      and strpos(v_text, '[' || cited.number || ']') > 0
    order by cited.ordinality;
end $$;
