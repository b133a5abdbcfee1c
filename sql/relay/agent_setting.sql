-- A field of an agent's definition: the stored config overlays the worker's file.
create or replace function yoke_private.agent_setting(p_agent yoke.actor_instances, p_definitions jsonb, p_key text)
returns text
language sql immutable
return coalesce(
  yoke_private.stored_setting(p_agent, p_definitions, p_key),
  yoke_private.file_entry(p_definitions, p_agent.name) ->> p_key
);
