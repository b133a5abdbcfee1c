create or replace function yoke.bridge_lookup(
  tenant_id text, bridge text, thread text, id text default null, out conversation_id uuid, out message_id uuid
)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  conversation_id := (
    select t.conversation_id from yoke_private.bridge_threads t
    where t.external_id = thread and t.bridge = bridge and t.tenant_id = tenant_id
  );
  message_id := (
    select m.message_id from yoke_private.bridge_messages m
    where m.external_id = id and m.bridge = bridge and m.tenant_id = tenant_id
  );
end $$;

comment on function yoke.bridge_lookup is
  'The forum and the message that a chat platform''s thread and message ids stand for; null for one that is unknown.';
call yoke_private.allow('app', 'yoke.bridge_lookup');
call yoke_private.pin_plans('yoke.bridge_lookup');
