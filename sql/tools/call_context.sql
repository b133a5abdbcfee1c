-- What a SQL tool is told of its call.
create or replace function yoke_private.call_context(p_call yoke.tool_calls) returns jsonb
language plpgsql stable as $$
begin
  return jsonb_build_object(
    'tenantId', p_call.tenant_id, 'conversationId', p_call.conversation_id, 'actorId', p_call.actor_id,
    'turnId', p_call.turn_id, 'idempotencyKey', p_call.id,
    'agent', (select i.name from yoke.actor_instances i where i.actor_id = p_call.actor_id),
    'conversation', (
      select yoke_private.identity(f.id, f.key, f.metadata)
      from yoke.conversations f where f.id = p_call.conversation_id
    ),
    'requester', (
      select yoke_private.identity(a.id, a.key, a.metadata) from yoke.actors a where a.id = p_call.requester_actor_id
    )
  );
end $$;

call yoke_private.pin_plans('yoke_private.call_context');
