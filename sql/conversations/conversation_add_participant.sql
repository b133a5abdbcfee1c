create or replace function yoke.conversation_add_participant(
  tenant_id text, conversation_id uuid, actor_id uuid, metadata jsonb default '{}'
) returns setof yoke.participants rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_conversation yoke.conversations := yoke_private.lock_for_change(tenant_id, conversation_id);
  v_is_agent boolean;
  v_stint yoke.participants;
  v_join yoke_private.joins;
begin
  metadata := yoke_private.check_object('metadata', coalesce(metadata, '{}'));
  select a.is_agent into v_is_agent from yoke.actors a where a.id = actor_id and a.tenant_id = tenant_id for key share;
  if not found then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  return query select * from yoke.participants p
    where p.actor_id = actor_id and p.conversation_id = conversation_id and p.left_at is null;
  if found then
    return;
  end if;
  if v_is_agent and v_conversation.join_id is not null then
    raise exception 'conversation % is a monologue, which no other agent can join', conversation_id
      using errcode = 'YK400';
  end if;
  if v_is_agent and metadata -> 'respond' not in ('"always"', '"mention"') then
    raise exception 'metadata.respond must be always or mention' using errcode = 'YK400';
  end if;

  insert into yoke.participants as p (tenant_id, conversation_id, actor_id, metadata)
  values (tenant_id, conversation_id, actor_id, metadata) returning p.* into v_stint;
  if v_is_agent then
    v_join := yoke_private.join_open(v_stint, null, 'active');
    v_stint := yoke_private.stint_point_to(v_join);
    perform yoke_private.emit(tenant_id, conversation_id, 'agent.forum.joined', yoke_private.join_payload(v_join));
  end if;
  return next v_stint;
end $$;

comment on function yoke.conversation_add_participant is
  'Starts a stint, or returns the actor''s active one. An agent gets a monologue, with the forum''s latest 1,000 '
  'messages as context.';
call yoke_private.allow('app', 'yoke.conversation_add_participant');
call yoke_private.pin_plans('yoke.conversation_add_participant');
