-- Charges a turn for a model call that was not one of its steps. p_usage holds inputTokens and outputTokens.
create or replace function yoke_private.turn_spend(p_turn yoke_private.live_turns, p_usage jsonb) returns void
language plpgsql as $$
declare
  v_input bigint := p_usage ->> 'inputTokens';
  v_output bigint := p_usage ->> 'outputTokens';
begin
  update yoke_private.live_turns t set input_tokens = t.input_tokens + v_input, output_tokens = t.output_tokens + v_output
  where t.id = p_turn.id;
  perform yoke_private.usage_add(j.tenant_id, j.actor_id, v_input + v_output) from yoke_private.joins j where j.id = p_turn.join_id;
end $$;
