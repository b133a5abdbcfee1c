create or replace function yoke.conversation_get_message(tenant_id text, message_id uuid)
returns setof yoke.linked_messages rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  -- First, so that a member learns nothing about another tenant's ids.
  perform yoke_private.member_actor(tenant_id);
  perform yoke_private.check_reader(tenant_id, (yoke_private.find_message(tenant_id, message_id)).conversation_id);
  return query select * from yoke.linked_messages m where m.id = message_id;
end $$;

comment on function yoke.conversation_get_message is
  'One message with its relations. A member must be an active participant of its conversation.';
call yoke_private.allow('member', 'yoke.conversation_get_message');
call yoke_private.pin_plans('yoke.conversation_get_message');
