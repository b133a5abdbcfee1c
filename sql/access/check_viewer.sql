-- Refuses a viewer that is not an active participant, and a member that names anyone but itself.
create or replace function yoke_private.check_viewer(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid)
returns void
language plpgsql stable as $$
begin
  perform yoke_private.check_self(p_tenant_id, p_actor_id);
  if not yoke_private.is_active(p_tenant_id, p_conversation_id, p_actor_id) then
    perform yoke_private.find_conversation(p_tenant_id, p_conversation_id);
    if not exists (select from yoke.actors a where a.id = p_actor_id and a.tenant_id = p_tenant_id) then
      raise exception 'actor % was not found', p_actor_id using errcode = 'YK404';
    end if;
    raise exception 'actor % is not an active participant of conversation %', p_actor_id, p_conversation_id
      using errcode = 'YK403';
  end if;
end $$;
