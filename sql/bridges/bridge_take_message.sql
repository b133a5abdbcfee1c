-- Posts a platform's message to its thread's forum, opening that if it names an agent. Returns the events that waited
-- for it.
create or replace function yoke_private.bridge_take_message(p_tenant_id text, p_bridge text, p_event jsonb)
returns jsonb[]
language plpgsql as $$
declare
  v_thread text := p_event ->> 'thread';
  v_known record := yoke.bridge_lookup(p_tenant_id, p_bridge, v_thread, p_event ->> 'id');
  v_forum_id uuid := v_known.conversation_id;
  v_waiting jsonb[];
begin
  if v_known.message_id is not null or exists (
    select from yoke_private.early_events e
    where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id
      and e.event ->> 'kind' = 'deletion'
  ) then
    perform yoke_private.blobs_release(array(
      select b.id from yoke.blobs b where b.tenant_id = p_tenant_id
        and b.id = any (array(
          select yoke_private.to_uuid(part ->> 'blobId') from jsonb_array_elements(p_event -> 'parts') part
        ))
    ));
    return '{}';
  elsif v_forum_id is null and p_event ->> 'agent' is null then
    perform yoke_private.bridge_hold(p_tenant_id, p_bridge, p_event);
    return '{}';
  elsif v_forum_id is null then
    v_forum_id := (
      yoke.conversation_create(p_tenant_id, jsonb_build_object('bridge', p_bridge, 'thread', v_thread))
    ).id;
    insert into yoke_private.bridge_threads values (p_tenant_id, p_bridge, v_thread, v_forum_id);
    perform yoke_private.bridge_take_earlier(
      p_tenant_id, p_bridge, v_forum_id, earlier || jsonb_build_object('kind', 'message', 'thread', v_thread)
    )
    from jsonb_array_elements(
      yoke_private.check_type('event.history', coalesce(p_event -> 'history', '[]'), 'array')
    ) earlier;
    perform yoke.conversation_add_participant(
      p_tenant_id, v_forum_id, (yoke.agent_create(p_tenant_id, p_event ->> 'agent')).id, '{"respond": "always"}'
    );
  end if;
  update yoke_private.bridge_threads t set is_direct = not t.is_direct
  where t.conversation_id = v_forum_id and t.is_direct <> (p_event ->> 'direct')::boolean;

  insert into yoke_private.bridge_messages (tenant_id, bridge, external_id, message_id, changed_at)
  select p_tenant_id, p_bridge, p_event ->> 'id', m.id, (p_event ->> 'at')::numeric
  from yoke.conversation_post_message(
    p_tenant_id, v_forum_id, yoke_private.bridge_speaker(p_tenant_id, p_bridge, v_forum_id, p_event),
    jsonb_build_object('parts', p_event -> 'parts')
  ) m;

  with released as (
    delete from yoke_private.early_events e
    where e.bridge = p_bridge and e.tenant_id = p_tenant_id and e.id = any (array(
      select e.id from yoke_private.early_events e where e.external_id = p_event ->> 'id'
      union all
      select e.id from yoke_private.early_events e where e.thread = v_thread and v_known.conversation_id is null
    ))
    returning e.event, (e.event ->> 'at')::numeric as at
  )
  -- What was said before the agent was called was not said to it.
  select array_agg(r.event order by r.at) into v_waiting from released r where r.at > (p_event ->> 'at')::numeric;
  return coalesce(v_waiting, '{}');
end $$;
