create or replace function yoke.conversation_delete(tenant_id text, conversation_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  if (yoke_private.find_conversation(tenant_id, conversation_id)).join_id is not null then
    raise exception 'conversation % is a monologue: it is deleted with its forum', conversation_id
      using errcode = 'YK400';
  end if;
  perform yoke_private.lock_forum(tenant_id, conversation_id);
  v_ids := conversation_id || array(select o.id from yoke.monologues o where o.conversation_id = conversation_id);
  perform yoke_private.erase_mirrors(tenant_id, v_ids);
  -- The locks wait out mirrors that are being posted. They come second, because such a post holds a forum that the
  -- first pass may need.
  perform from yoke.messages m where m.conversation_id = any (v_ids) for update;
  perform yoke_private.erase_mirrors(tenant_id, v_ids);
  perform yoke_private.forums_drop(array[conversation_id]);
end $$;

comment on function yoke.conversation_delete is
  'Deletes a forum with its monologues, turns, stream rows and the blobs that nothing else uses. '
  'Mirrors of its messages elsewhere become tombstones.';
call yoke_private.allow('app', 'yoke.conversation_delete');
call yoke_private.pin_plans('yoke.conversation_delete');
