-- For an event that the app has to act on. Subscriptions leave a child out, so its forum has the event too.
create or replace function yoke_private.emit_with_root(
  p_tenant_id text, p_conversation_id uuid, p_type text, p_payload jsonb
) returns void
language plpgsql as $$
begin
  perform yoke_private.emit(p_tenant_id, told.id, p_type, p_payload)
  from unnest(array[p_conversation_id, (select c.root_id from yoke_private.child_by_id(p_conversation_id) c)]) told (id)
  where told.id is not null;
end $$;
