-- Asks for a further request of a call that is in, to take the place of its earlier one. Gives the milliseconds after
-- which it may start, or null if it must ask again.
create or replace function yoke_private.gate_follow(
  p_gate_id text, p_call_id uuid, p_turn_id uuid, p_fence integer, p_tokens integer, p_earlier_id uuid,
  p_earlier_tokens integer
) returns float8
language plpgsql set lock_timeout = '1s' as $$
declare
  v_gate yoke_private.gates := yoke_private.gate_lock(p_gate_id);
  v_by_minute yoke_private.gates := v_gate;
  v_now timestamptz := yoke_private.clock();
  v_starts_at timestamptz := v_now;
  v_pace float8;
begin
  -- A request that is already in was asked for twice, because the answer was lost.
  if v_gate.id is null
    or exists (select from yoke_private.gate_calls c where c.gate_id = p_gate_id and c.id = p_call_id) then
    return 0;
  end if;

  -- 1. Settle the earlier one, once.
  perform yoke_private.gate_settle(v_gate, c, p_earlier_tokens)
  from yoke_private.gate_calls c where c.gate_id = p_gate_id and c.id = p_earlier_id;
  update yoke_private.gate_calls c set tokens = p_earlier_tokens
  where c.gate_id = p_gate_id and c.id = p_earlier_id and c.tokens <> p_earlier_tokens;

  -- 2. Only the limits by the minute hold it. The call has its place, and may be the probe that ends an outage.
  v_by_minute.concurrency := null;
  v_by_minute.down_since := null;
  v_by_minute.closed_until := '-infinity';
  v_by_minute.first_pace := null;
  if (select r.calls = 0 or p_tokens > r.tokens from yoke_private.gate_room(v_by_minute, v_now) r) then
    perform yoke_private.gate_keep_room(p_gate_id, p_turn_id, p_fence, p_tokens);
    return null;
  end if;

  -- 3. Let it in.
  v_pace := yoke_private.gate_allowed_pace(v_by_minute, v_now);
  if v_pace is not null then
    v_starts_at := greatest(v_gate.next_call_at, v_now);
    v_gate.next_call_at := v_starts_at + interval '1 second' / v_pace;
  end if;
  update yoke_private.gate_calls c set id = p_call_id, starts_at = v_starts_at, tokens = p_tokens
  where c.gate_id = p_gate_id and c.id = p_earlier_id;
  perform yoke_private.gate_count(p_gate_id, v_starts_at, 1, p_tokens);
  delete from yoke_private.gate_waits gone where gone.gate_id = p_gate_id and gone.turn_id = (
    select w.turn_id from yoke_private.gate_waits w
    where w.turn_id = p_turn_id and w.gate_id = p_gate_id for update skip locked
  );
  v_gate.used_at := v_now;
  perform yoke_private.gate_save(v_gate);
  return 1000 * extract(epoch from v_starts_at - v_now);
end $$;

call yoke_private.pin_plans('yoke_private.gate_follow');
