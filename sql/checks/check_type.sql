-- Returns the value if it has this JSON type.
create or replace function yoke_private.check_type(p_label text, p_value jsonb, p_type text) returns jsonb
language plpgsql immutable as $$
begin
  if jsonb_typeof(p_value) is distinct from p_type then
    raise exception '% must be % %', p_label, case when p_type in ('object', 'array') then 'an' else 'a' end, p_type
      using errcode = 'YK400';
  end if;
  return p_value;
end $$;
