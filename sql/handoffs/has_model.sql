-- Whether an agent has a model, in its stored config or in the file of a worker on record.
create or replace function yoke_private.has_model(p_actor_id uuid) returns boolean
language plpgsql stable as $$
begin
  return (
    select yoke_private.stored_setting(i, settings, 'model') is not null
      or coalesce(yoke_private.file_entry(settings, i.name) -> 'hasModel' = 'true', false)
    from yoke.actor_instances i, yoke_private.tenant_settings(i.tenant_id) settings where i.actor_id = p_actor_id
  );
end $$;
