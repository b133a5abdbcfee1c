-- Applies an edit, a deletion or a reaction to the message that it names.
create or replace function yoke_private.bridge_take_change(p_tenant_id text, p_bridge text, p_event jsonb) returns void
language plpgsql as $$
declare
  v_kind text := p_event ->> 'kind';
  v_target yoke.messages;
  v_actor_id uuid;
begin
  select * into v_target from yoke.messages m
  where m.id = (yoke.bridge_lookup(p_tenant_id, p_bridge, null, p_event ->> 'id')).message_id;
  if not found then
    if v_kind = 'deletion' then
      delete from yoke_private.early_events e
      where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id;
    end if;
    if v_kind = 'deletion' or not exists (
      select from yoke_private.early_events e
      where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id
        and e.event ->> 'kind' = 'deletion'
    ) then
      perform yoke_private.bridge_hold(p_tenant_id, p_bridge, p_event);
    end if;
    return;
  elsif v_kind = 'deletion' then
    perform yoke_private.erase(p_tenant_id, array[v_target.id]);
    return;
  end if;

  perform yoke_private.lock_conversation(p_tenant_id, v_target.conversation_id);
  -- A message's text has one clock, and each user's reaction of each name has its own.
  insert into yoke_private.bridge_messages as b (tenant_id, bridge, external_id, message_id, changed_at)
  select p_tenant_id, p_bridge,
    case v_kind
      when 'edit' then p_event ->> 'id'
      else jsonb_build_array(p_event -> 'id', p_event -> 'user', p_event -> 'name')::text
    end,
    m.id, (p_event ->> 'at')::numeric
  from yoke.messages m where m.id = v_target.id and m.erased_at is null
  on conflict (external_id, bridge, tenant_id) do update set changed_at = excluded.changed_at
    where b.changed_at < excluded.changed_at;
  if not found then
    return;
  end if;
  v_actor_id := yoke_private.actor_of(v_target.author_participant_id);
  perform yoke.conversation_post_message(
    p_tenant_id, v_target.conversation_id,
    case v_kind
      when 'edit' then (
        select p.id from yoke.conversation_add_participant(p_tenant_id, v_target.conversation_id, v_actor_id) p
      )
      else yoke_private.bridge_speaker(p_tenant_id, p_bridge, v_target.conversation_id, p_event)
    end,
    case v_kind
      when 'edit' then jsonb_build_object('parts', p_event -> 'parts')
      else yoke_private.text_body(
        format(case when p_event -> 'removed' = 'true' then '(removed %s)' else '%s' end, p_event ->> 'name')
      )
    end,
    v_kind, jsonb_build_array(jsonb_build_object('relationType', v_kind, 'targetMessageId', v_target.id))
  );
end $$;
