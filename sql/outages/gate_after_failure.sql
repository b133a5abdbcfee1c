-- A gate once a call has failed in a way that may be an outage. It may also be that one request's fault, so each forum
-- counts once, and for less if its step has failed before. gate_lock says when there is enough evidence.
create or replace function yoke_private.gate_after_failure(
  p_gate yoke_private.gates, p_cause text, p_forum_id uuid, p_is_repeat boolean
) returns yoke_private.gates
language plpgsql as $$
begin
  p_gate.cause := p_cause;
  p_gate.failing_since := coalesce(p_gate.failing_since, yoke_private.clock());
  if p_gate.evidence < 9 and p_forum_id <> all (p_gate.failed_forum_ids) then
    p_gate.failed_forum_ids := p_gate.failed_forum_ids || p_forum_id;
    p_gate.evidence := p_gate.evidence + case when p_is_repeat then 1 else 3 end;
  end if;
  return p_gate;
end $$;
