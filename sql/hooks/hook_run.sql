-- Runs the function that is bound now, and gives {handler, result} or {handler, error, code}; null if none is.
-- An error rolls its writes back. It is returned, since the server would log a raised one with the conversation's text.
-- No setting is changed, so the hook plans and resolves names as it would anywhere else.
create or replace function yoke_private.hook_run(p_agent text, p_kind text, p_context jsonb) returns jsonb
language plpgsql as $$
declare
  v_handler text := (select h.handler from yoke_private.hooks h where h.agent = p_agent and h.kind = p_kind);
  v_result jsonb;
begin
  if v_handler is null then
    return null;
  end if;
  execute format(
    'select to_jsonb(%s($1))', yoke_private.check_handler(to_regprocedure(v_handler || '(jsonb)'), '{context}')
  ) into v_result using p_context;
  set constraints all immediate;
  if octet_length(v_result::text) > 2097152 then
    raise exception 'its result is longer than 2 MiB' using errcode = 'YK413';
  end if;
  return jsonb_build_object('handler', v_handler, 'result', v_result);
exception when query_canceled or assert_failure or others then
  return jsonb_build_object('handler', v_handler, 'error', left(sqlerrm, 1000), 'code', sqlstate);
end $$;
