-- The message that a monologue's input began as: a forum's, or one that was posted straight to a monologue.
create or replace function yoke_private.input_origin(p_input yoke.messages) returns yoke.messages
language plpgsql stable as $$
begin
  while p_input.in_monologue and p_input.source_message_id is not null loop
    select * into p_input from yoke_private.message_by_id(p_input.source_message_id);
  end loop;
  return p_input;
end $$;
