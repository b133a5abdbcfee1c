create or replace function yoke_private.running_call(p_call_id uuid) returns yoke.tool_calls
language plpgsql stable as $$
begin
  return (select c from yoke.tool_calls c where c.id = p_call_id and c.status = 'running');
end $$;

call yoke_private.pin_plans('yoke_private.running_call');
