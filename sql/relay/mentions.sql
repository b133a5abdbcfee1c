-- Whether the text or a caption holds @name as a whole word, in any case.
create or replace function yoke_private.mentions(p_body jsonb, p_name text) returns boolean
language sql immutable as $$
  select exists (
    select from jsonb_array_elements(p_body -> 'parts') part
    where part ->> 'type' <> 'reasoning' and coalesce(part ->> 'text', part ->> 'caption')
      ~* ('(?<![A-Za-z0-9_@])@' || regexp_replace(p_name, '[!-/:-@[-`{-~]', '\\\&', 'g')
        || '(?![A-Za-z0-9_]|[.-][A-Za-z0-9_])')
  )
$$;
