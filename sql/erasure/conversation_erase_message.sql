create or replace function yoke.conversation_erase_message(tenant_id text, message_id uuid)
returns setof yoke.messages rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.erase(tenant_id, array[(yoke_private.find_message(tenant_id, message_id)).id]);
  return next yoke_private.find_message(tenant_id, message_id);
end $$;

comment on function yoke.conversation_erase_message is
  'Turns a message into a tombstone, along with its edits, copies and mirrors and the summaries that may hold it. '
  'Blobs that nothing else uses are deleted.';
call yoke_private.allow('app', 'yoke.conversation_erase_message');
call yoke_private.pin_plans('yoke.conversation_erase_message');
