-- What a bridge is given. It is read for each attempt, so a message that was erased meanwhile has no text.
create or replace function yoke_private.delivery_content(p_delivery yoke_private.deliveries) returns jsonb
language plpgsql stable as $$
begin
  return jsonb_build_object(
    'id', p_delivery.id, 'tenantId', p_delivery.tenant_id, 'conversationId', p_delivery.conversation_id,
    'thread', (
      select t.external_id from yoke_private.bridge_threads t where t.conversation_id = p_delivery.conversation_id
    ),
    'event', jsonb_build_object(
      'id', (p_delivery.event).id, 'type', (p_delivery.event).type, 'payload', (p_delivery.event).payload,
      'createdAt', to_char((p_delivery.event).created_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
    ),
    'message', (
      select jsonb_build_object(
        'id', m.id, 'seq', m.seq, 'type', m.type, 'branchId', m.branch_id, 'turnId', m.turn_id,
        'erased', m.erased_at is not null,
        'parts', (
          select coalesce(jsonb_agg(p.part - 'providerData' order by p.position), '[]')
          from jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
          -- A bridge that asks for monologues still gets no step that a review has stopped or changed.
          where not yoke_private.is_stopped(m.trace) and m.trace -> 'sentText' is null
        ),
        'author', (
          select jsonb_build_object('id', a.id, 'key', a.key, 'name', a.metadata ->> 'name', 'isAgent', a.is_agent)
          from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id)
        ),
        'relations', array(
          select jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id)
          from yoke.message_relations r where r.message_id = m.id order by r.id
        )
      )
      from yoke.messages m where m.id = p_delivery.message_id
    )
  );
end $$;
