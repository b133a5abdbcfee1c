create or replace function yoke_private.check_name(p_label text, p_value text) returns text
language plpgsql immutable as $$
begin
  if p_value is null or p_value = '' then
    raise exception '% must not be empty', p_label using errcode = 'YK400';
  end if;
  if octet_length(p_value) > 255 then
    raise exception '% is % bytes long; the limit is 255', p_label, octet_length(p_value) using errcode = 'YK413';
  end if;
  return p_value;
end $$;
