create or replace function yoke_private.required_field(p_path text, p_object jsonb, p_key text) returns jsonb
language plpgsql immutable as $$
begin
  if not p_object ? p_key then
    raise exception '%.% is required', p_path, p_key using errcode = 'YK400';
  end if;
  return p_object -> p_key;
end $$;
