-- What a monologue made of an input.
create or replace function yoke_private.explain_gate(p_input yoke.messages) returns text
language sql stable
return case p_input.gate
  when 'answer' then case
    when p_input.trace ? 'handedOver' then 'It was still open when this agent took over, so it calls for an answer.'
    when p_input.trace ->> 'note' = 'timer' then 'A timer fired, which calls for an answer.'
    when p_input.trace ->> 'note' = 'task' then 'It is a task from another agent, which calls for an answer.'
    else 'It calls for an answer.'
  end
  when 'not_mentioned' then case
    when p_input.trace ? 'staff' then 'It is only context, because staff wrote it and it does not mention the agent.'
    else 'It is only context, because it does not mention the agent.'
  end
  when 'chain_limit'
    then 'It is only context, because agents have answered each other maxChainTurns times without a person.'
  when 'context' then 'It is only context, because a message of this type starts no turn.'
  when 'guidance' then 'It is a supervisor''s guidance, which starts no turn.'
  when 'history' then 'It is only context, because it was posted before the agent joined.'
  when 'paused' then 'It is only context, because the agent was paused.'
  when 'left' then 'The agent left before it could answer.'
  when 'erased' then 'It was erased before a turn took it.'
end;
