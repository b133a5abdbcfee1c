-- The labels of a turn's calls that are under way, each once. Null if there are none.
-- An external call is under way once it is on offer, since the app need not claim it.
create or replace function yoke_private.turn_labels(p_turn_id uuid) returns text[]
language plpgsql stable as $$
begin
  return (
    select array_agg(distinct c.label order by c.label) from yoke_private.tool_calls c
    where c.turn_id = p_turn_id and c.label is not null
      and (c.status = 'running' or (c.status = 'ready' and c.kind = 'external'))
  );
end $$;
