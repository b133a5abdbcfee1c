create or replace function yoke_private.gate_save(p_gate yoke_private.gates) returns void
language plpgsql as $$
begin
  update yoke_private.gates g set
    used_at = p_gate.used_at, requests_per_minute = p_gate.requests_per_minute,
    tokens_per_minute = p_gate.tokens_per_minute, concurrency = p_gate.concurrency,
    cause = p_gate.cause, failing_since = p_gate.failing_since, failed_forum_ids = p_gate.failed_forum_ids,
    evidence = p_gate.evidence, down_since = p_gate.down_since,
    closed_until = p_gate.closed_until, next_call_at = p_gate.next_call_at, first_pace = p_gate.first_pace,
    paced_since = p_gate.paced_since, doubling_seconds = p_gate.doubling_seconds,
    is_rate_limited = p_gate.is_rate_limited, last_tenant_id = p_gate.last_tenant_id, swept_at = p_gate.swept_at
  where g.id = p_gate.id and g is distinct from p_gate;
end $$;
