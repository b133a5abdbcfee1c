-- Why a locked forum cannot be handed to this agent, in words for the app and for a model. Null if it can.
create or replace function yoke_private.handoff_refusal(p_tenant_id text, p_forum_id uuid, p_to_actor_id uuid)
returns text
language sql stable
return case
  when exists (select from yoke_private.delegations d where d.child_id = p_forum_id)
    then 'a sub-agent cannot hand its task over'
  when yoke_private.is_active(p_tenant_id, p_forum_id, p_to_actor_id)
    then 'the agent that is to take over is in the conversation already'
end;
