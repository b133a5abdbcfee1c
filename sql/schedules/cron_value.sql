-- A number, or a name in full or by its first three letters. Null if it is neither, or is out of range.
create or replace function yoke_private.cron_value(p_text text, p_first integer, p_last integer, p_names text[])
returns integer
language sql immutable as $$
  select value from (
    select substring(p_text from '^[0-9]{1,4}$')::integer
    union all
    select p_first + position::integer - 1
    from unnest(p_names) with ordinality n (name, position) where p_text in (name, left(name, 3))
  ) v (value)
  where value between p_first and p_last
$$;
