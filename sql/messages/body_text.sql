-- A body's text parts as one text. Null if it has none.
create or replace function yoke_private.body_text(p_body jsonb) returns text
language sql immutable as $$
  select string_agg(p.part ->> 'text', E'\n\n' order by p.position)
  from jsonb_array_elements(p_body -> 'parts') with ordinality p (part, position) where p.part ->> 'type' = 'text'
$$;

call yoke_private.allow('app', 'yoke_private.body_text');
