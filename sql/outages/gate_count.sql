create or replace function yoke_private.gate_count(
  p_gate_id text, p_at timestamptz, p_requests integer, p_tokens integer
) returns void
language plpgsql as $$
begin
  insert into yoke_private.gate_seconds as s (gate_id, second, requests, tokens)
  values (p_gate_id, date_trunc('second', p_at), p_requests, p_tokens)
  on conflict (gate_id, second) do update
  set requests = s.requests + excluded.requests, tokens = s.tokens + excluded.tokens;
  delete from yoke_private.gate_seconds s
  where s.gate_id = p_gate_id and s.second < yoke_private.now() - interval '61 seconds';
end $$;
