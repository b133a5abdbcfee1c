-- A field of an agent's stored config, unless the file locks it. SQL reads a stored config only through this.
create or replace function yoke_private.stored_setting(p_agent yoke.actor_instances, p_definitions jsonb, p_key text)
returns text
language sql immutable
return case
  when (yoke_private.file_entry(p_definitions, p_agent.name) -> 'locked' ? p_key) is not true
  then p_agent.config ->> p_key
end;
