-- Records the verdict on a step that has just been stored, and acts on one that stops the step.
-- `review` is {reason, notice, holdTimeoutMs}. The verdict itself is in the step's trace, where egress reads it.
create or replace function yoke_private.review_store(p_step yoke.messages, p_change yoke_private.step_change)
returns void
language plpgsql as $$
declare
  v_turn yoke_private.live_turns := (select t from yoke_private.live_turn_by_id(p_step.turn_id) t);
  v_verdict text := p_step.trace ->> 'verdict';
  v_reason text := p_change.review ->> 'reason';
  v_id uuid;
begin
  if v_verdict = 'retry' and 2 = (
    select count(*) from yoke_private.reviews r
    where r.turn_id = v_turn.id and r.step >= v_turn.steps - 2 and r.step > v_turn.steps_before_retry
      and r.verdict = 'retry'
  ) then
    v_verdict := 'block';
    v_reason := concat_ws(' ', 'It was sent back twice, and was still not accepted.', v_reason);
    update yoke.messages m set trace = m.trace - 'feedback' || '{"verdict": "block"}' where m.id = p_step.id;
  end if;

  insert into yoke_private.reviews (tenant_id, join_id, turn_id, message_id, step, verdict, reason, calls, due_at)
  values (
    v_turn.tenant_id, v_turn.join_id, v_turn.id, p_step.id, v_turn.steps, v_verdict, v_reason,
    case when v_verdict = 'hold' then p_change.calls end,
    case when v_verdict = 'hold'
      then yoke_private.clock() + (p_change.review ->> 'holdTimeoutMs')::float8 * interval '1 millisecond'
    end
  )
  returning id into v_id;

  if v_verdict = 'hold' then
    update yoke_private.live_turns t set open_calls = 0 where t.id = v_turn.id;
    perform yoke_private.turn_release(v_turn.id, 'waiting');
    perform yoke_private.emit_with_root(
      j.tenant_id, j.forum_id, 'agent.reply.held', jsonb_build_object('replyId', v_id, 'turnId', v_turn.id)
    )
    from yoke_private.join_by_id(v_turn.join_id) j;
  elsif v_verdict = 'retry' then
    perform yoke_private.step_refuse_calls(p_step, p_change.calls, 'a review sent your answer back');
  elsif v_verdict = 'block' then
    perform yoke_private.step_refuse_calls(p_step, p_change.calls, 'a review blocked your answer');
    perform yoke_private.turn_stop(
      v_turn, 'failed', concat_ws(': ', 'A review blocked the reply', v_reason), p_change.review ->> 'notice'
    );
  end if;
end $$;
