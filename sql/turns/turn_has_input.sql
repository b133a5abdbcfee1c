-- Whether a monologue still holds something that this turn is to answer.
create or replace function yoke_private.turn_has_input(p_turn_id uuid, p_monologue_id uuid) returns boolean
language sql stable as $$
  select exists (
    select from yoke.messages m
    where m.conversation_id = p_monologue_id and m.turn_id = p_turn_id and m.gate = 'answer' and m.erased_at is null
  )
$$;
