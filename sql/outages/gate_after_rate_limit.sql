-- A gate once the provider has answered 429 to a call that began at p_began: it pauses, and then goes more slowly.
create or replace function yoke_private.gate_after_rate_limit(p_gate yoke_private.gates, p_began timestamptz)
returns yoke_private.gates
language plpgsql as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_pace float8 := yoke_private.gate_allowed_pace(p_gate, v_now);
begin
  if p_gate.down_since is not null then
    return p_gate;
  elsif p_gate.first_pace is not null and p_began < p_gate.paced_since then
    -- The calls of one burst slow it down once, though each may lengthen the pause.
    p_gate.paced_since := greatest(p_gate.paced_since, p_gate.closed_until);
    return p_gate;
  end if;
  if v_pace is null then
    -- The provider's limit is unknown, and is found by starting low and rising fast.
    p_gate.first_pace := 4;
    p_gate.doubling_seconds := 2.5;
  else
    p_gate.first_pace := greatest(0.5, 0.7 * least(v_pace, (
      select max(s.requests) from yoke_private.gate_seconds s
      where s.gate_id = p_gate.id and s.second > v_now - interval '3 seconds'
    )));
    p_gate.doubling_seconds := 7;
  end if;
  if p_gate.closed_until <= v_now then
    p_gate.closed_until := v_now + interval '1 second';
  end if;
  p_gate.paced_since := p_gate.closed_until;
  p_gate.is_rate_limited := true;
  return p_gate;
end $$;
