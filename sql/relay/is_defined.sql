-- Whether a worker's file has the agent, or the file's defaults or the stored config are enough alone.
create or replace function yoke_private.is_defined(p_agent yoke.actor_instances, p_definitions jsonb) returns boolean
language sql immutable
return p_definitions ? p_agent.name or coalesce(p_definitions #> '{"", hasModel}' = 'true', false)
  or yoke_private.stored_setting(p_agent, p_definitions, 'model') is not null;
