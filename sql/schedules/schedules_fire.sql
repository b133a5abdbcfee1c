-- Fires a batch of due timers, at most one in each monologue. True if it fired any, since there may then be more.
create or replace function yoke_private.schedules_fire(p_max integer default 100, p_skip integer default 0)
returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due record;
  v_schedule yoke_private.schedules;
  v_new_messages yoke_private.new_message[];
begin
  for v_due in
    select distinct on (d.monologue_id) d.id, d.monologue_id from (
      select d.* from (select * from yoke_private.due_schedules d order by d.next_run_at offset p_skip) d,
        lateral (select from yoke.conversations c where c.id = d.monologue_id for no key update skip locked) c
      limit p_max
    ) d
    order by d.monologue_id, d.next_run_at, d.id
  loop
    -- Checked again, now that the monologue is locked.
    select * into v_schedule from yoke_private.schedules s
    where s.id = (
      select d.id from yoke_private.due_schedules d where d.id = v_due.id and d.monologue_id = v_due.monologue_id
    )
    for update skip locked;
    continue when not found;
    perform yoke_private.schedule_advance(v_schedule);
    v_new_messages := v_new_messages || yoke_private.new_message(
      v_schedule.tenant_id, v_due.monologue_id,
      yoke_private.text_body(v_schedule.prompt) || '{"meta": {"followUp": true}}',
      p_in_monologue => true, p_gate => 'answer', p_trace => jsonb_strip_nulls(jsonb_build_object(
        'note', 'timer', 'scheduleId', v_schedule.id,
        -- A follow-up has the id of the call that set it, and inherits that call's requester.
        'requesterId', (
          select c.requester_actor_id from yoke_private.tool_calls c, yoke_private.join_by_id(c.join_id) j
          where c.id = v_schedule.id and yoke_private.is_active(c.tenant_id, j.forum_id, c.requester_actor_id)
        ),
        -- It is for one person as its step was, but is not lost with some memory or forum of theirs.
        'personal', (
          select yoke_private.personal_mark(c.message_id) - 'forgotten' - 'departures'
          from yoke_private.tool_calls c where c.id = v_schedule.id
        )
      )) || (select yoke_private.direct_input_trace(j.actor_id) from yoke_private.join_by_id(v_schedule.join_id) j)
    );
  end loop;
  perform yoke_private.append(v_new_messages);
  return v_new_messages is not null;
end $$;

call yoke_private.pin_plans('yoke_private.schedules_fire');
