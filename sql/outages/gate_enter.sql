-- Asks to call a model. With no `hindrance` the call may start after `wait_ms`, and gate_leave must follow it.
-- With one, `wait_ms` is how long the gate is sure to stay shut. `is_needed` is false if later calls need not ask.
-- A caller that p_stays will ask again shortly, without going back to the queue.
create or replace function yoke_private.gate_enter(
  p_gate_id text, p_model text, p_limits jsonb, p_call_id uuid, p_turn_id uuid, p_fence integer, p_tokens integer,
  p_stays boolean, out hindrance text, out cause text, out wait_ms float8, out is_needed boolean
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_gate yoke_private.gates := yoke_private.gate_lock(p_gate_id, case when p_limits <> '{}' then p_model end);
  v_now timestamptz := yoke_private.clock();
  v_starts_at timestamptz := v_now;
  v_pace float8;
  v_room record;
  v_is_behind boolean;
begin
  is_needed := v_gate.id is not null and yoke_private.gate_is_troubled(v_gate);
  wait_ms := 0;
  -- A call that is already in was asked for twice, because the answer was lost.
  if v_gate.id is null
    or exists (select from yoke_private.gate_calls c where c.gate_id = p_gate_id and c.id = p_call_id) then
    return;
  end if;
  v_gate.used_at := v_now;
  v_gate.requests_per_minute := p_limits -> 'requestsPerMinute';
  v_gate.tokens_per_minute := p_limits -> 'tokensPerMinute';
  v_gate.concurrency := p_limits -> 'concurrency';

  -- 1. Decide. A newcomer does not overtake the queue.
  v_room := yoke_private.gate_room(v_gate, v_now);
  v_is_behind := not p_stays and not exists (
    select from yoke_private.gate_waits w
    where w.turn_id = p_turn_id and w.gate_id = p_gate_id and w.summoned_at is not null
  ) and (
    exists (
      select from yoke_private.gate_waits w
      where w.gate_id = p_gate_id and w.summoned_at is null and w.turn_id <> p_turn_id
    ) or (
      select count(*) >= v_room.calls
        or sum(w.tokens) + p_tokens > coalesce(v_room.tokens, v_gate.tokens_per_minute)
      from yoke_private.gate_waits w where w.gate_id = p_gate_id and w.summoned_at > v_now - interval '2 seconds'
    )
  );
  hindrance := case
    when v_room.calls = 0 then v_room.hindrance
    when p_tokens > v_room.tokens then 'tokensPerMinute'
    when v_is_behind then v_room.hindrance
  end;

  -- 2. Turn it away.
  if hindrance is not null then
    cause := v_gate.cause;
    wait_ms := 1000 * extract(epoch from greatest(v_gate.closed_until, v_now) - v_now);
    perform yoke_private.gate_keep_room(p_gate_id, p_turn_id, p_fence, p_tokens) where p_stays;
    perform yoke_private.gate_save(v_gate);
    return;
  end if;

  -- 3. Or let it in, and say when the next may follow.
  v_pace := yoke_private.gate_allowed_pace(v_gate, v_now);
  if v_gate.down_since is not null then
    -- Probes come every 1 to 5 seconds, and less often while earlier ones hang, since each of those holds a slot.
    v_gate.next_call_at := v_now + interval '1 second' * (
      least(5, greatest(1, extract(epoch from v_now - v_gate.down_since)))
      + least(8, yoke_private.gate_running(p_gate_id))
    );
  elsif v_pace is not null then
    v_starts_at := greatest(v_gate.next_call_at, v_now);
    v_gate.next_call_at := v_starts_at + interval '1 second' / v_pace;
    wait_ms := 1000 * extract(epoch from v_starts_at - v_now);
  end if;
  insert into yoke_private.gate_calls (gate_id, id, turn_id, fence, starts_at, tokens)
  values (p_gate_id, p_call_id, p_turn_id, p_fence, v_starts_at, p_tokens);
  perform yoke_private.gate_count(p_gate_id, v_starts_at, 1, p_tokens);
  -- A fall-back's summons still holds, since this call may fail.
  delete from yoke_private.gate_waits gone where gone.turn_id = p_turn_id and gone.gate_id = any (array(
    select w.gate_id from yoke_private.gate_waits w
    where w.turn_id = p_turn_id and (w.gate_id = p_gate_id or w.summoned_at is null) for update skip locked
  ));
  perform yoke_private.gate_save(v_gate);
end $$;

call yoke_private.pin_plans('yoke_private.gate_enter');
