create or replace function yoke.agent_handoff(
  tenant_id text, conversation_id uuid, from_actor_id uuid, to_actor_id uuid, note text default null
) returns setof yoke.participants rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_from yoke.participants;
  v_is_agent boolean;
  v_refusal text;
begin
  if length(note) > 10000 then
    raise exception 'note is % characters long; the limit is 10000', length(note) using errcode = 'YK413';
  end if;
  perform yoke_private.lock_forum(tenant_id, conversation_id);
  v_from := yoke_private.find_agent_stint(tenant_id, conversation_id, from_actor_id);
  select a.is_agent into v_is_agent from yoke.actors a
  where a.id = to_actor_id and a.tenant_id = tenant_id for key share;
  if not found then
    raise exception 'actor % was not found', to_actor_id using errcode = 'YK404';
  elsif not v_is_agent then
    raise exception 'actor % is not an agent: to hand a forum to people, call agent_pause', to_actor_id
      using errcode = 'YK400';
  end if;
  v_refusal := yoke_private.handoff_refusal(tenant_id, conversation_id, to_actor_id);
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK409';
  end if;
  return next yoke_private.handoff_make(v_from, to_actor_id, note, null);
end $$;

comment on function yoke.agent_handoff is
  'Puts one agent in the place of another, whose turn is cancelled, and returns the new stint. '
  'The new agent gets the forum''s history and the note, takes over the timers, and answers what is still unanswered.';
call yoke_private.allow('app', 'yoke.agent_handoff');
call yoke_private.pin_plans('yoke.agent_handoff');
