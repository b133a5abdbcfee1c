-- The first firing after an instant, or null if there is none. A time that the clocks skip fires as much later as
-- they jumped, and one that they repeat fires the first time. A schedule for every hour just follows the clock.
create or replace function yoke_private.cron_next(p_cron text, p_time_zone text, p_after timestamptz)
returns timestamptz
language plpgsql stable as $$
declare
  v_cron record := yoke_private.cron_parse(p_cron);
  v_hourly boolean := cardinality(v_cron.hours) = 24;
  v_after timestamp := p_after at time zone 'UTC';
begin
  return (
    select min(firing.utc) at time zone 'UTC'
    from (
      -- Yesterday's skipped time can fall today. The longest wait is 40 years, for 29 February on a given weekday.
      select day::timestamp from (
        select (p_after at time zone p_time_zone)::date + generate_series(-1, 41 * 366)
      ) calendar (day)
      where date_part('month', day) = any (v_cron.months)
        and (date_part('day', day) = any (v_cron.days))::integer
          + (date_part('dow', day) = any (v_cron.weekdays))::integer
          >= case when v_cron.either_day then 1 else 2 end
      limit 3
    ) d,
    lateral (
      -- `offset 0` works these out once for each day, and not again for each use.
      select yoke_private.zone_offset(p_time_zone, d.day - interval '1 day'),
        yoke_private.zone_offset(p_time_zone, d.day + interval '2 days')
      offset 0
    ) zone (earlier, later),
    -- Clocks move by two hours at most, so the firing is in one of the first four hours that may not be over.
    lateral (
      select h from unnest(v_cron.hours) h
      where d.day + make_interval(hours => h + 1) - least(zone.earlier, zone.later) > v_after order by h limit 4
    ) hours,
    lateral (select d.day + make_interval(hours => h, mins => m) from unnest(v_cron.minutes) m) clock (shows),
    lateral (
      select yoke_private.zone_offset(p_time_zone, clock.shows - zone.earlier) = zone.earlier,
        yoke_private.zone_offset(p_time_zone, clock.shows - zone.later) = zone.later
    ) occurs (earlier, later),
    lateral (
      select clock.shows - zone.earlier where occurs.earlier or not (occurs.later or v_hourly)
      union all
      select clock.shows - zone.later where occurs.later and (v_hourly or not occurs.earlier)
    ) firing (utc)
    where firing.utc > v_after
  );
end $$;
