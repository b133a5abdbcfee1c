-- The timer that a call of schedule_follow_up asks for, made once however often the call runs. Returns its time.
-- The daily limit stops an agent whose every follow-up schedules another.
create or replace function yoke_private.follow_up_add(
  p_call_id uuid, p_prompt text, p_run_at timestamptz, p_delay interval
) returns timestamptz
language plpgsql as $$
declare
  v_join_id uuid := (select c.join_id from yoke_private.tool_calls c where c.id = p_call_id);
  v_join yoke_private.joins;
  v_run_at timestamptz;
  v_refusal text;
begin
  perform yoke_private.lock_conversation(j.tenant_id, j.forum_id) from yoke_private.joins j where j.id = v_join_id;
  select f.run_at into v_run_at from yoke_private.follow_ups f where f.call_id = p_call_id;
  if found then
    return v_run_at;
  end if;

  select * into v_join from yoke_private.joins j where j.id = v_join_id;
  v_run_at := coalesce(p_run_at, yoke_private.now() + p_delay);
  v_refusal := case
    when not exists (select from yoke_private.tool_calls c where c.id = p_call_id and c.status = 'running')
      then 'The call has ended.'
    when exists (
      select from yoke_private.delegations d where d.child_id = v_join.forum_id and d.child_join_id = v_join_id
    )
      then 'Your work here ends with your answer, so say in it what should be followed up.'
    when v_run_at < yoke_private.now() - interval '1 minute'
      then to_char(
        yoke_private.now() at time zone 'UTC', '"That time has passed: it is now" YYYY-MM-DD"T"HH24:MI:SS"Z."'
      )
    when (
      select count(*) from yoke_private.schedules s join yoke_private.follow_ups f on f.call_id = s.id
      where s.join_id = v_join_id
    ) >= 25
      then 'You have 25 follow-ups waiting in this conversation, which is the limit.'
    when (
      select count(*) from yoke_private.follow_ups f
      where f.join_id = v_join_id and f.created_at > yoke_private.now() - interval '24 hours'
    ) >= 50
      then 'You have scheduled 50 follow-ups in this conversation in 24 hours, which is the limit.'
  end;
  if v_refusal is not null then
    raise exception 'Nothing was scheduled. %', v_refusal using errcode = 'YK409';
  end if;
  perform yoke_private.schedule_add(p_call_id, v_join, p_prompt, v_run_at, null, 'UTC');
  insert into yoke_private.follow_ups (call_id, tenant_id, join_id, run_at)
  values (p_call_id, v_join.tenant_id, v_join_id, v_run_at);
  return v_run_at;
end $$;

call yoke_private.pin_plans('yoke_private.follow_up_add');
