-- Whether a forum message starts a turn (`answer`), or else why it is only context.
create or replace function yoke_private.gate(
  p_message yoke.messages, p_by_agent boolean, p_agent yoke.actor_instances, p_stint_metadata jsonb, p_definitions jsonb
) returns text
language plpgsql stable as $$
begin
  if p_message.type not in ('message', 'reply') then
    return 'context';
  elsif p_by_agent then
    return case
      when not yoke_private.mentions(p_message.body, p_agent.name) then 'not_mentioned'
      when yoke_private.chain_length(p_message)
        >= coalesce(
          substring(yoke_private.agent_setting(p_agent, p_definitions, 'maxChainTurns') from '^\d{1,9}$')::integer,
          -- An agent that nobody knows yet gets no limit here: its worker decides again.
          case when yoke_private.is_defined(p_agent, p_definitions) then 8 end
        )
        then 'chain_limit'
      else 'answer'
    end;
  elsif coalesce(
    p_stint_metadata ->> 'respond', yoke_private.agent_setting(p_agent, p_definitions, 'respond'), ''
  ) <> 'mention' then
    return 'answer';
  elsif yoke_private.mentions(p_message.body, p_agent.name) or exists (
    select from yoke.message_relations r
    where r.message_id = p_message.id and r.relation_type = 'reply'
      and yoke_private.actor_of((select t.author_participant_id from yoke.messages t where t.id = r.target_message_id))
        = p_agent.actor_id
  ) then
    return 'answer';
  end if;
  return 'not_mentioned';
end $$;
