-- Stores what only some messages have: relations, blobs and a clientMsgId.
create or replace function yoke_private.store_links(
  p_new_messages yoke_private.new_message[], p_messages yoke.messages[]
) returns void
language plpgsql as $$
begin
  with relations as (
    insert into yoke.message_relations (tenant_id, message_id, relation_type, target_message_id)
    select d.tenant_id, p_messages[d.ordinality].id, r ->> 'relationType', (r ->> 'targetMessageId')::uuid
    from unnest(p_new_messages) with ordinality d, jsonb_array_elements(d.relations) r
  ), blobs as (
    insert into yoke_private.blob_uses (tenant_id, blob_id, message_id, conversation_id)
    select distinct m.tenant_id, (b #>> '{}')::uuid, m.id, m.conversation_id
    from unnest(p_messages) m, jsonb_path_query(m.body, '$.parts[*].blobId') b
  )
  insert into yoke_private.client_msg_ids (tenant_id, conversation_id, author, client_msg_id, message_id)
  select m.tenant_id, m.conversation_id, coalesce(yoke_private.actor_of(m.author_participant_id)::text, 'system'),
    m.body #>> '{meta,clientMsgId}', m.id
  from unnest(p_messages) m
  where m.body -> 'meta' ? 'clientMsgId' and m.source_message_id is null;
end $$;
