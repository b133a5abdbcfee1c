create or replace function yoke_private.check_size(p_label text, p_value text, p_max_bytes integer) returns void
language plpgsql immutable as $$
begin
  if octet_length(p_value) > p_max_bytes then
    raise exception '% is % bytes long; the limit is %', p_label, octet_length(p_value), p_max_bytes
      using errcode = 'YK413';
  end if;
end $$;
