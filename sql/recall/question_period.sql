-- The day, week, month or year that a question names in English or as 2030-01-31, or else null. Without a year, it is
-- the latest such date that has begun.
create or replace function yoke_private.question_period(p_question text, p_time_zone text) returns tstzrange
language plpgsql stable as $$
declare
  v_month constant text := '(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?'
    '|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)';
  v_day constant text := '(\d\d?)(?:st|nd|rd|th)?';
  v_year constant text := '((?:19|20)\d\d)';
  v_counts constant text[] := '{a,two,three,four,five,six,seven,eight,nine,ten}';
  v_weekdays constant text[] := '{monday,tuesday,wednesday,thursday,friday,saturday,sunday}';
  v_text text collate "C" := ' ' || yoke_private.search_split(p_question) || ' ';
  v_today date := yoke_private.now() at time zone p_time_zone;
  v_found text[];
  v_unit text := 'day';
  v_start timestamp;
begin
  -- Each of these gives a year, a month and a day, of which some may be null.
  v_found := coalesce(
    regexp_match(v_text, ' ' || v_year || ' (\d\d) (\d\d) '),
    (select array[m[3], m[2], m[1]]
      from regexp_matches(v_text, ' ' || v_day || ' (?:of )?' || v_month || ' (?:' || v_year || ' )?') m),
    (select array[m[3], m[1], m[2]]
      from regexp_matches(v_text, ' ' || v_month || ' ' || v_day || ' (?:' || v_year || ' )?') m),
    (select array[m[2], m[1]] from regexp_matches(v_text, ' ' || v_month || ' (?:of )?' || v_year || ' ') m),
    (select array[null, m[1]] from regexp_matches(v_text, ' (?:in|during|last|this|early|late) ' || v_month || ' ') m),
    regexp_match(v_text, ' (?:in|during) ' || v_year || ' ')
  );
  if v_found is not null then
    v_unit := (array['year', 'month', 'day'])[cardinality(v_found)];
    v_start := make_date(coalesce(v_found[1]::integer, date_part('year', v_today)::integer), 1, 1) + make_interval(
      months => case when v_found[2] ~ '^\d' then v_found[2]::integer - 1
        else coalesce(strpos('jan feb mar apr may jun jul aug sep oct nov dec', left(v_found[2], 3)) / 4, 0) end,
      days => coalesce(v_found[3]::integer - 1, 0)
    );
    if v_found[1] is null and v_start > v_today then
      v_start := v_start - interval '1 year';
    end if;
  elsif v_text ~ ' (yesterday|last night|today|this morning) ' then
    v_start := v_today - (v_text ~ ' (yesterday|last night) ')::integer;
  elsif v_text ~ ' (last|this) (week|month|year) | (day|week|month|year)s? ago ' then
    v_found := coalesce(
      regexp_match(v_text, ' (last|this) (week|month|year) '),
      regexp_match(v_text, ' (\d{1,3}|one|' || array_to_string(v_counts, '|') || ') (day|week|month|year)s? ago ')
    );
    v_unit := v_found[2];
    v_start := date_trunc(v_unit, v_today - ('1 ' || v_unit)::interval * case
      when v_found[1] ~ '^\d' then v_found[1]::integer
      when v_found[1] = 'this' then 0
      else coalesce(array_position(v_counts, v_found[1]), 1)
    end);
  else
    v_start := v_today - 1 - (
      date_part('isodow', v_today)::integer + 6
        - array_position(v_weekdays, substring(v_text from ' (?:on|last) ([a-z]+day) '))
    ) % 7;
  end if;
  return case when v_start is not null then
    tstzrange(v_start at time zone p_time_zone, (v_start + ('1 ' || v_unit)::interval) at time zone p_time_zone)
  end;
end $$;
