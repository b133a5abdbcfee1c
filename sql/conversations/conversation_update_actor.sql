create or replace function yoke.conversation_update_actor(tenant_id text, actor_id uuid, metadata jsonb)
returns setof yoke.actors rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_actor yoke.actors;
begin
  metadata := yoke_private.check_object('metadata', coalesce(metadata, 'null'));
  update yoke.actors a set metadata = metadata
  where a.id = actor_id and a.tenant_id = tenant_id returning a.* into v_actor;
  if not found then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  if v_actor.is_agent then
    raise exception 'actor % is an agent, which keeps the name given to agent_create', actor_id using errcode = 'YK400';
  end if;
  return next v_actor;
end $$;

comment on function yoke.conversation_update_actor is
  'Replaces the metadata of an actor that is not an agent. Models see a new name on later messages only.';
call yoke_private.allow('app', 'yoke.conversation_update_actor');
call yoke_private.pin_plans('yoke.conversation_update_actor');
