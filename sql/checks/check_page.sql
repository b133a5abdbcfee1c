create or replace function yoke_private.check_page(p_max_rows integer) returns integer
language plpgsql immutable as $$
begin
  if p_max_rows is null or p_max_rows < 1 then
    raise exception 'max_rows must be at least 1' using errcode = 'YK400';
  end if;
  if p_max_rows > 1000 then
    raise exception 'max_rows is %; the limit is 1000', p_max_rows using errcode = 'YK413';
  end if;
  return p_max_rows;
end $$;
