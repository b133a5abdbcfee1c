-- What can be found in a message: its text and its captions.
create or replace function yoke_private.search_text(p_body jsonb) returns text
language plpgsql immutable as $$
begin
  if p_body #> '{parts,1}' is null and p_body #>> '{parts,0,type}' = 'text' then
    return p_body #>> '{parts,0,text}';
  end if;
  return (
    select coalesce(string_agg(
      case part ->> 'type' when 'text' then part ->> 'text' else part ->> 'caption' end, E'\n' order by position
    ), '')
    from jsonb_array_elements(p_body -> 'parts') with ordinality p (part, position)
  );
end $$;
