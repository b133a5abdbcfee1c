create or replace procedure yoke_private.allow(p_level text, variadic p_objects text[])
language sql as $$
  insert into yoke_private.access_rules (object, level) select unnest(p_objects), p_level
  on conflict (object) do update set level = excluded.level
$$;
