-- The calls a second that a gate allows after a 429 or an outage, or null for any number. It grows slowly at first,
-- which keeps it near a provider's limit, and then ever faster, so that no queue is left for long.
create or replace function yoke_private.gate_pace(p_gate yoke_private.gates, p_now timestamptz) returns float8
language plpgsql immutable as $$
declare
  v_doublings float8 := (greatest(0, extract(epoch from p_now - p_gate.paced_since)) / p_gate.doubling_seconds) ^ 2;
begin
  return case when v_doublings < 12 then p_gate.first_pace * 2 ^ v_doublings end;
end $$;

-- The same, within requestsPerMinute. Providers hold a minute's limit to each second, so it is spread evenly.
create or replace function yoke_private.gate_allowed_pace(p_gate yoke_private.gates, p_now timestamptz) returns float8
language sql immutable
return least(
  yoke_private.gate_pace(p_gate, p_now),
  case when p_gate.requests_per_minute is not null then greatest(1, p_gate.requests_per_minute / 60::float8) end
);
