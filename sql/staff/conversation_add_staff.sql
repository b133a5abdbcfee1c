create or replace function yoke.conversation_add_staff(tenant_id text, conversation_id uuid, actor_id uuid)
returns setof yoke.participants rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_conversation yoke.conversations := yoke_private.lock_for_change(tenant_id, conversation_id);
  v_was_active boolean := yoke_private.is_active(tenant_id, conversation_id, actor_id);
  v_stint yoke.participants;
begin
  if v_conversation.join_id is not null then
    raise exception 'conversation % is a monologue: add staff to its forum', conversation_id using errcode = 'YK400';
  elsif exists (select from yoke.actors a where a.id = actor_id and a.tenant_id = tenant_id and a.is_agent) then
    raise exception 'actor % is an agent, and only a person can be staff', actor_id using errcode = 'YK400';
  end if;

  select * into v_stint
  from yoke.conversation_add_participant(tenant_id, conversation_id, actor_id, '{"staff": true}');
  if not v_was_active then
    insert into yoke_private.staff (participant_id, tenant_id) values (v_stint.id, tenant_id);
  elsif not exists (select from yoke_private.staff s where s.participant_id = v_stint.id) then
    raise exception 'actor % is in conversation % already, and not as staff: end that stint first',
      actor_id, conversation_id using errcode = 'YK409';
  end if;
  return next v_stint;
end $$;

comment on function yoke.conversation_add_staff is
  'Starts a stint for one of the tenant''s own people, or returns the active one. '
  'Their posts are context for an agent, unless they mention it.';
call yoke_private.allow('app', 'yoke.conversation_add_staff');
call yoke_private.pin_plans('yoke.conversation_add_staff');
