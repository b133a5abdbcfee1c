create or replace function yoke_private.call_emit(p_call yoke_private.tool_calls, p_type text) returns void
language sql as $$
  select yoke_private.emit_with_root(
    j.tenant_id, j.forum_id, p_type, jsonb_build_object('callId', p_call.id, 'turnId', p_call.turn_id)
  )
  from yoke_private.joins j where j.id = p_call.join_id
$$;
