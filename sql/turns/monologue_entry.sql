create or replace function yoke_private.monologue_entry(p_message yoke.messages, p_agent_participant_id uuid)
returns json
language sql stable
return json_build_object(
  'seq', p_message.seq, 'type', p_message.type, 'turnId', p_message.turn_id,
  'body', case when p_message.trace ? 'wholeIn' then yoke_private.whole_body(p_message) else p_message.body end,
  'byAgent', p_message.author_participant_id is not distinct from p_agent_participant_id,
  'trace', coalesce(p_message.trace, '{}'),
  'sentAt', coalesce(p_message.trace -> 'sentAt', to_jsonb(p_message.created_at)),
  'target', case when p_message.trace ? 'targetMessageId' then yoke_private.target_quote(p_message) end
);
