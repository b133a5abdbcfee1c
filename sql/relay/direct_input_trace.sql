-- What to add to the trace of input that ingestion does not bring: a timer's firing, or a post made to a monologue.
-- If no worker on record knows the agent, the one that takes the turn decides again.
create or replace function yoke_private.direct_input_trace(p_actor_id uuid) returns jsonb
language plpgsql stable as $$
begin
  return (
    select yoke_private.own_turn(i, settings)
      || case when yoke_private.is_defined(i, settings) then '{}'::jsonb else '{"gateGuessed": true}' end
    from yoke.actor_instances i, yoke_private.tenant_settings(i.tenant_id) settings where i.actor_id = p_actor_id
  );
end $$;
