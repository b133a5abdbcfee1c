-- An answer stays in the thread of the last input that its step saw. No row, or null, if that input is in none.
create or replace function yoke_private.reply_relation(p_step yoke.messages) returns table (relations jsonb)
language sql stable rows 1 as $$
  select case when input.trace ->> 'sourceType' = 'reply' or input.trace ? 'targetMessageId' then jsonb_build_array(
    jsonb_build_object('relationType', 'reply', 'targetMessageId', input.body #> '{meta,sourceMessageId}')
  ) end
  from yoke.messages input
  where p_step.turn_id is not null and input.conversation_id = p_step.conversation_id and input.seq < p_step.seq
    and input.turn_id = p_step.turn_id and input.gate = 'answer' and input.erased_at is null
    and input.seq <= coalesce((p_step.trace ->> 'sawSeq')::integer, p_step.seq)
  order by input.seq desc limit 1
$$;
