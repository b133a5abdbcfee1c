-- A call's input as it was checked, from the body of its step.
create or replace function yoke_private.call_input(p_call yoke_private.tool_calls, p_step_body jsonb) returns jsonb
language sql stable
return (
  select coalesce(part -> 'checkedInput', part -> 'input') from jsonb_path_query_first(
    p_step_body, 'strict $.parts[*] ? (@.toolCallId == $id)', jsonb_build_object('id', p_call.tool_call_id)
  ) part
);
