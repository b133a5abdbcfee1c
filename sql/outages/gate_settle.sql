-- Counts what a request really used, if that is known, in place of its estimate.
create or replace function yoke_private.gate_settle(
  p_gate yoke_private.gates, p_call yoke_private.gate_calls, p_tokens integer
) returns void
language plpgsql as $$
begin
  if p_tokens <> p_call.tokens and p_gate.tokens_per_minute is not null then
    perform yoke_private.gate_count(
      p_gate.id, case when p_tokens > p_call.tokens then yoke_private.clock() else p_call.starts_at end, 0,
      p_tokens - p_call.tokens
    );
  end if;
end $$;
