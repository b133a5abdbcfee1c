create or replace function yoke.conversation_delete(tenant_id text, conversation_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_mirror_ids uuid[];
begin
  if (yoke_private.find_conversation(tenant_id, conversation_id)).join_id is not null then
    raise exception 'conversation % is a monologue: it is deleted with its forum', conversation_id using errcode = 'YK400';
  end if;
  perform yoke_private.lock_forum(tenant_id, conversation_id);
  v_mirror_ids := array(
    select r.message_id from yoke.messages m join yoke.message_relations r on r.target_message_id = m.id
    where r.relation_type = 'mirror'
      and m.conversation_id = any (conversation_id || array(select o.id from yoke.monologues o where o.conversation_id = conversation_id))
  );
  if v_mirror_ids <> '{}' then
    perform yoke_private.erase(tenant_id, v_mirror_ids);
  end if;
  perform yoke_private.forums_drop(array[conversation_id]);
end $$;

comment on function yoke.conversation_delete is
  'Deletes a forum with its monologues, turns, stream rows and the blobs that nothing else uses. Mirrors of its messages elsewhere become tombstones.';
call yoke_private.allow('app', 'yoke.conversation_delete');
call yoke_private.pin_plans('yoke.conversation_delete');
