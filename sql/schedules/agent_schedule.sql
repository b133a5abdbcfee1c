create or replace function yoke.agent_schedule(
  tenant_id text, conversation_id uuid, actor_id uuid, prompt text,
  run_at timestamptz default null, cron text default null, time_zone text default 'UTC', branch_id uuid default null
) returns setof yoke.schedules rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_id uuid := yoke_private.new_id();
  v_stint yoke.participants;
begin
  time_zone := yoke_private.check_time_zone(coalesce(time_zone, 'UTC'));
  perform yoke_private.lock_conversation(tenant_id, conversation_id);
  v_stint := yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
    perform yoke_private.join_branch(conversation_id, branch_id);
  end if;
  perform yoke_private.schedule_add(v_id, j, prompt, run_at, cron, time_zone) from yoke_private.joins j
  where coalesce(j.branch_id, j.forum_id) = coalesce(branch_id, conversation_id)
    and j.forum_participant_id = v_stint.id;
  return query select * from yoke.schedules s where s.id = v_id;
end $$;

comment on function yoke.agent_schedule is
  'Sets a timer that gives the agent this prompt, once at run_at or on a five-field cron schedule in time_zone. '
  'Each firing starts one turn.';
call yoke_private.allow('app', 'yoke.agent_schedule');
call yoke_private.pin_plans('yoke.agent_schedule');
