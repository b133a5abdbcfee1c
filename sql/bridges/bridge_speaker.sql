-- The stint of a platform's user in a forum. The actor and the stint are made when first needed.
create or replace function yoke_private.bridge_speaker(p_tenant_id text, p_bridge text, p_forum_id uuid, p_event jsonb)
returns uuid
language plpgsql as $$
declare
  v_user text := yoke_private.check_name('event.user', p_event ->> 'user');
  v_named jsonb := jsonb_strip_nulls(jsonb_build_object('name', p_event ->> 'userName'));
  v_actor_id uuid := yoke_private.new_id();
begin
  insert into yoke_private.bridge_users values (p_tenant_id, p_bridge, v_user, v_actor_id) on conflict do nothing;
  if found then
    insert into yoke.actors (id, tenant_id, metadata)
    values (v_actor_id, p_tenant_id, jsonb_build_object('bridge', p_bridge, 'user', v_user) || v_named);
  else
    select u.actor_id into v_actor_id from yoke_private.bridge_users u
    where u.external_id = v_user and u.bridge = p_bridge and u.tenant_id = p_tenant_id;
    update yoke.actors a set metadata = a.metadata || v_named where a.id = v_actor_id and not a.metadata @> v_named;
  end if;
  return (yoke.conversation_add_participant(p_tenant_id, p_forum_id, v_actor_id)).id;
end $$;
