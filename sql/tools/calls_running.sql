create or replace function yoke_private.calls_running(p_turn_id uuid) returns json
language plpgsql stable as $$
begin
  return (
    select json_agg(json_build_object('id', c.id, 'name', c.name, 'kind', c.kind, 'input', c.input) order by c.id)
    from yoke.tool_calls c where c.turn_id = p_turn_id and c.status = 'running' and c.kind <> 'external'
  );
end $$;
