create or replace function yoke_private.cron_parse(
  p_cron text, out minutes integer[], out hours integer[], out days integer[], out months integer[],
  out weekdays integer[], out either_day boolean
)
language plpgsql immutable as $$
declare
  v_text text := btrim(
    regexp_replace(lower(yoke_private.check_name('cron', p_cron) collate "C"), '[\s\u00a0]+', ' ', 'g')
  );
  v_fields text[] := string_to_array(coalesce(
    '{"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", '
    '"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *"}'::jsonb ->> v_text,
    v_text
  ), ' ');
begin
  if cardinality(v_fields) <> 5 then
    raise exception 'cron must have 5 fields (minute, hour, day of month, month, day of week), but "%" has %',
      p_cron, cardinality(v_fields)
      using errcode = 'YK400';
  end if;
  minutes := yoke_private.cron_field('minute', v_fields[1], 0, 59);
  hours := yoke_private.cron_field('hour', v_fields[2], 0, 23);
  days := yoke_private.cron_field('day of month', v_fields[3], 1, 31);
  months := yoke_private.cron_field(
    'month', v_fields[4], 1, 12,
    '{january,february,march,april,may,june,july,august,september,october,november,december}'
  );
  weekdays := array_replace(
    yoke_private.cron_field(
      'day of week', v_fields[5], 0, 7, '{sunday,monday,tuesday,wednesday,thursday,friday,saturday}'
    ), 7, 0
  );
  -- As in Vixie cron: when both day fields are restricted, a day need match only one of them.
  either_day := not (v_fields[3] ^@ '*' or v_fields[5] ^@ '*');
end $$;
