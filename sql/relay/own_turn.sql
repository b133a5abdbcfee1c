-- What to add to the trace of input for an agent. With `ownTurn`, only a turn whose requester is its asker takes it.
create or replace function yoke_private.own_turn(p_agent yoke.actor_instances, p_definitions jsonb) returns jsonb
language sql stable
return case yoke_private.agent_setting(p_agent, p_definitions, 'turnPer')
  when 'author' then '{"ownTurn": true}'::jsonb else '{}'
end;
