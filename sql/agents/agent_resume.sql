create or replace function yoke.agent_resume(tenant_id text, conversation_id uuid, actor_id uuid) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.stint_set_state(yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id), 'active')
$$;

comment on function yoke.agent_resume is 'Lets a paused agent answer again. What was posted meanwhile stays context.';
call yoke_private.allow('app', 'yoke.agent_resume');
call yoke_private.pin_plans('yoke.agent_resume');
