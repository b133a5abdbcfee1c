-- Whether a worker's file has the agent, or its stored config is enough alone.
create or replace function yoke_private.is_defined(p_agent yoke.actor_instances, p_definitions jsonb) returns boolean
language sql immutable
return p_definitions ? p_agent.name or coalesce(p_agent.config ? 'model', false);
