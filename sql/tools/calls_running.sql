-- The calls that a turn's worker is to run. They all come from one step, which is read once for all their inputs.
-- A SQL tool reads its own. Unless p_whole, large inputs are left out, and their calls say that they are `unread`.
create or replace function yoke_private.calls_running(p_turn_id uuid, p_whole boolean default false) returns json
language plpgsql stable as $$
declare
  v_calls yoke_private.tool_calls[] := array(
    select c from yoke_private.tool_calls c
    where c.turn_id = p_turn_id and c.status = 'running' and c.kind in ('worker', 'sql')
  );
  v_parts jsonb;
  v_is_large boolean;
begin
  if exists (select from unnest(v_calls) c where c.kind = 'worker') then
    -- Backwards, so that the first of two parts with one id wins, as in yoke.tool_calls.
    select jsonb_object_agg(p.part ->> 'toolCallId', p.part order by p.position desc) into v_parts
    from yoke.messages m, jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
    where m.id = v_calls[1].message_id and p.part ->> 'type' = 'tool_call';
  end if;
  -- A number's text may be far longer than its stored form. The stored size comes first, since it is free to ask.
  v_is_large := not p_whole and (pg_column_size(v_parts) > 32000 or octet_length(v_parts::text) > 32000);
  if v_is_large then
    v_parts := null;
  end if;
  return (
    select json_agg(json_build_object(
      'id', c.id, 'name', c.name, 'kind', c.kind, 'toolCallId', c.tool_call_id, 'input', p.part -> 'input',
      'checked', case when c.decision = 'approved' or p.part ? 'checkedInput' then
        json_build_object('input', coalesce(p.part -> 'checkedInput', p.part -> 'input'))
      end,
      'unread', coalesce(v_is_large and c.kind = 'worker', false)
    ) order by c.id)
    from unnest(v_calls) c, lateral (select v_parts -> c.tool_call_id) p (part)
  );
end $$;

call yoke_private.pin_plans('yoke_private.calls_running');
