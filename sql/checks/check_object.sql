create or replace function yoke_private.check_object(p_label text, p_value jsonb) returns jsonb
language plpgsql immutable as $$
declare
  v_bytes integer;
begin
  p_value := yoke_private.check_type(p_label, p_value, 'object');
  if p_value @? 'strict $.**{64} ? (@.type() == "object" || @.type() == "array")' then
    raise exception '% is nested more than 64 deep', p_label using errcode = 'YK413';
  end if;
  v_bytes := octet_length(p_value::text);
  if v_bytes > 1048576 then
    raise exception '% is % bytes long; the limit is 1048576 (1 MiB)', p_label, v_bytes using errcode = 'YK413';
  end if;
  return p_value;
end $$;
