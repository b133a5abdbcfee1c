-- While this holds, workers take every call of the model through its gate, whether or not it has limits.
create or replace function yoke_private.gate_is_troubled(p_gate yoke_private.gates) returns boolean
language plpgsql stable as $$
begin
  return p_gate.failing_since is not null or p_gate.first_pace is not null or p_gate.closed_until > yoke_private.now();
end $$;
