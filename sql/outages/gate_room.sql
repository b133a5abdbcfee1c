-- How many calls, with how many tokens, a gate can let through within the next second. Null stands for any number.
-- `hindrance` is what allows the fewest calls.
create or replace function yoke_private.gate_room(
  p_gate yoke_private.gates, p_now timestamptz, out calls integer, out tokens bigint, out hindrance text
)
language plpgsql stable as $$
declare
  v_pace float8 := yoke_private.gate_allowed_pace(p_gate, p_now);
  v_requests bigint;
  v_tokens bigint;
begin
  if p_gate.down_since is not null then
    hindrance := 'down';
    calls := (greatest(p_gate.next_call_at, p_gate.closed_until) <= p_now)::integer;
  elsif p_gate.closed_until > p_now then
    hindrance := 'rateLimit';
    calls := 0;
  elsif v_pace is not null then
    hindrance := case
      when v_pace is distinct from yoke_private.gate_pace(p_gate, p_now) then 'requestsPerMinute'
      when p_gate.is_rate_limited then 'rateLimit'
      else 'recovery'
    end;
    calls := least(1e6, greatest(
      0, 1 + floor(v_pace * (1 - extract(epoch from greatest(p_gate.next_call_at, p_now) - p_now)))
    ));
  end if;

  select coalesce(sum(s.requests), 0), coalesce(sum(s.tokens), 0) into v_requests, v_tokens
  from yoke_private.gate_seconds s where s.gate_id = p_gate.id and s.second > p_now - interval '61 seconds';
  -- A call that is larger than the whole limit gets a minute to itself.
  tokens := case when v_tokens > 0 then p_gate.tokens_per_minute - v_tokens end;

  select greatest(0, bound.calls), bound.hindrance into calls, hindrance from (
    values
      (1, calls, hindrance),
      (2, p_gate.requests_per_minute - v_requests, 'requestsPerMinute'),
      (3, case when p_gate.concurrency > 0 then p_gate.concurrency - yoke_private.gate_running(p_gate.id) end,
        'concurrency'),
      (4, case when p_gate.tokens_per_minute > 0 then 1e6 end, 'tokensPerMinute')
  ) bound (place, calls, hindrance)
  where bound.calls is not null order by greatest(0, bound.calls), bound.place limit 1;
end $$;
