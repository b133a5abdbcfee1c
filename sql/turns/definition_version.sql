-- Rises whenever an agent's stored config or any of the database's tools changes.
create or replace function yoke_private.definition_version(p_actor_id uuid) returns table (version integer)
language sql stable rows 1 as $$
  select (select i.version from yoke.actor_instances i where i.actor_id = p_actor_id)
    + (select s.tools_version from yoke_private.settings s)
$$;
