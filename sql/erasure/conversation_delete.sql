create or replace function yoke.conversation_delete(tenant_id text, conversation_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  if (yoke_private.find_conversation(tenant_id, conversation_id)).join_id is not null then
    raise exception 'conversation % is a monologue: it is deleted with its forum', conversation_id
      using errcode = 'YK400';
  end if;
  perform yoke_private.removal_run('yoke_private.forums_delete_attempt', tenant_id, array[conversation_id]);
end $$;

comment on function yoke.conversation_delete is
  'Deletes a forum with its monologues, turns, stream rows and the blobs that nothing else uses. '
  'Mirrors of its messages elsewhere become tombstones.';
call yoke_private.allow('app', 'yoke.conversation_delete');
call yoke_private.pin_plans('yoke.conversation_delete');
