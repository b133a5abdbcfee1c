-- A gate once a worker has found its model silent. The worker has weighed the evidence, so the model is down at once.
create or replace function yoke_private.gate_after_silence(p_gate yoke_private.gates, p_cause text)
returns yoke_private.gates
language plpgsql as $$
begin
  if p_gate.down_since is null then
    p_gate.cause := p_cause;
    p_gate.down_since := yoke_private.clock();
    p_gate.failing_since := coalesce(p_gate.failing_since, p_gate.down_since);
    p_gate.next_call_at := p_gate.down_since + interval '1 second';
    p_gate.first_pace := null;
  end if;
  return p_gate;
end $$;
