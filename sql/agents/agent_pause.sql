create or replace function yoke.agent_pause(tenant_id text, conversation_id uuid, actor_id uuid) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.stint_set_state(yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id), 'paused')
$$;

comment on function yoke.agent_pause is
  'Hands a forum to people: the agent''s turn is cancelled, and it reads along in silence until agent_resume.';
call yoke_private.allow('app', 'yoke.agent_pause');
call yoke_private.pin_plans('yoke.agent_pause');
