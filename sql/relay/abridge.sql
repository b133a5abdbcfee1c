-- Stands in for long parts in a copy of history, of which every branch and every agent that joins gets its own.
-- Null if they are short. The copy's trace names the original, and whole_body reads from that.
create or replace function yoke_private.abridge(p_parts jsonb) returns jsonb
language sql stable
return case when pg_column_size(p_parts) > 400 then jsonb_build_array(jsonb_build_object(
  'type', 'text', 'format', 'plain', 'text', concat(left(p_parts #>> '{0,text}', 80), '[... abridged]')
)) end;
