-- Reports the end of a call that began p_ms ago, whether or not it went through gate_enter. p_outcome is `answered`,
-- `failed`, `rateLimited`, or null if the call says nothing of the model's health. p_tokens is what it used, if known.
-- `silent` is no end: it says that many calls are under way, and that the model has sent nothing for any of them.
create or replace function yoke_private.gate_leave(
  p_gate_id text, p_model text, p_call_id uuid, p_ms float8, p_outcome text, p_tokens integer default null,
  p_cause text default null, p_retry_after_ms float8 default null, p_forum_id uuid default null,
  p_is_repeat boolean default false
) returns void
language plpgsql set lock_timeout = '1s' as $$
declare
  v_began timestamptz := yoke_private.clock() - p_ms * interval '1 millisecond';
  v_before yoke_private.gates := yoke_private.gate_lock(p_gate_id, case when p_outcome <> 'answered' then p_model end);
  v_gate yoke_private.gates := v_before;
  v_now timestamptz := yoke_private.clock();
  v_call yoke_private.gate_calls;
begin
  if v_gate.id is null then
    return;
  end if;
  v_gate.used_at := v_now;

  -- 1. Free its place, and put its true tokens in place of the estimate.
  delete from yoke_private.gate_calls c where c.gate_id = p_gate_id and c.id = p_call_id returning * into v_call;
  perform yoke_private.gate_settle(v_gate, v_call, p_tokens);

  -- 2. Learn from it. A call from before the model came back is old news.
  if p_outcome = 'answered' then
    v_gate := yoke_private.gate_after_answer(v_gate, v_began);
  elsif p_outcome = 'silent' then
    v_gate := yoke_private.gate_after_silence(v_gate, p_cause);
  elsif p_outcome is not null and (v_gate.is_rate_limited or (v_began < v_gate.paced_since) is not true) then
    -- Any other failure may be this request's own, and so may the wait that it asks for.
    if p_outcome = 'rateLimited' or v_gate.down_since is not null then
      v_gate.closed_until := greatest(v_gate.closed_until, v_now + p_retry_after_ms * interval '1 millisecond');
    end if;
    if p_outcome = 'rateLimited' then
      v_gate := yoke_private.gate_after_rate_limit(v_gate, v_began);
    end if;
    v_gate := yoke_private.gate_after_failure(v_gate, p_cause, p_forum_id, p_is_repeat);
  end if;

  -- 3. Tell the other workers what they must heed, and fill the place.
  if v_gate.closed_until > v_before.closed_until or v_gate.evidence > v_before.evidence
    or (v_gate.down_since is not null and v_before.down_since is null) then
    perform yoke_private.wake('gates');
  end if;
  perform yoke_private.gate_save(yoke_private.gate_summon(v_gate));
end $$;

call yoke_private.pin_plans('yoke_private.gate_leave');
