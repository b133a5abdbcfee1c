-- Stores a message of a new thread's history. One that another forum already holds, like the root of a thread in a
-- direct conversation, is mirrored, so that deleting it erases both.
create or replace function yoke_private.bridge_take_earlier(
  p_tenant_id text, p_bridge text, p_forum_id uuid, p_event jsonb
) returns void
language plpgsql as $$
declare
  v_known yoke.messages;
begin
  select * into v_known from yoke.messages m
  where m.id = (yoke.bridge_lookup(p_tenant_id, p_bridge, null, p_event ->> 'id')).message_id;
  if not found then
    perform yoke.bridge_receive(p_tenant_id, p_bridge, p_event);
  elsif v_known.conversation_id <> p_forum_id and v_known.erased_at is null then
    perform yoke.conversation_post_message(
      p_tenant_id, p_forum_id, yoke_private.bridge_speaker(p_tenant_id, p_bridge, p_forum_id, p_event),
      jsonb_build_object('parts', p_event -> 'parts'),
      relations => jsonb_build_array(jsonb_build_object('relationType', 'mirror', 'targetMessageId', v_known.id))
    );
  end if;
end $$;
