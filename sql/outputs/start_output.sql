-- Stores a turn's output, which its worker has checked, and ends the turn. A value that is not an object comes inside
-- one, since a call's input must be.
create or replace function yoke_private.start_output(p_call yoke_private.tool_calls, p_input jsonb) returns void
language plpgsql as $$
begin
  insert into yoke_private.outputs (turn_id, tenant_id, message_id, value) values (
    p_call.turn_id, p_call.tenant_id, p_call.message_id,
    case p_call.name when 'give_value' then coalesce(p_input -> 'value', 'null') else p_input end
  )
  -- The turn was cancelled at its very end, and has been retried.
  on conflict (turn_id, tenant_id) do update set message_id = excluded.message_id, value = excluded.value;
  perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
    'callId', p_call.id, 'output', 'The output was accepted.', 'isError', false, 'endsTurn', true
  )));
end $$;
