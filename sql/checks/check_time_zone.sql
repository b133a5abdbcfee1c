-- Only a zone's name will do: PostgreSQL reads UTC+2 as two hours behind, and CET as having no summer time.
create or replace function yoke_private.check_time_zone(p_time_zone text) returns text
language plpgsql stable as $$
begin
  if yoke_private.check_name('time_zone', p_time_zone) !~* '^(UTC|GMT|Etc/GMT[+-][0-9]{1,2}|[a-z]+(/[a-z_-]+)+)$' then
    raise invalid_parameter_value;
  end if;
  perform yoke_private.now() at time zone p_time_zone;
  return p_time_zone;
exception when invalid_parameter_value then
  raise exception 'time_zone must be UTC or a name such as Europe/Paris, not "%"', p_time_zone using errcode = 'YK400';
end $$;
