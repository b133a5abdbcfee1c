-- The statuses that a filter lets through: the one named, or all of them.
create or replace function yoke_private.check_status(p_status text, p_known text[]) returns text[]
language plpgsql immutable as $$
begin
  if p_status <> all (p_known) then
    raise exception 'status must be one of %', array_to_string(p_known, ', ') using errcode = 'YK400';
  end if;
  return case when p_status is null then p_known else array[p_status] end;
end $$;
