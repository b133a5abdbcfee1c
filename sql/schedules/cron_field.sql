-- The values that one field of a cron expression allows.
create or replace function yoke_private.cron_field(
  p_label text, p_text text, p_first integer, p_last integer, p_names text[] default null
)
returns integer[]
language plpgsql immutable as $$
declare
  v_item text;
  v_parts text[];
  v_from integer;
  v_to integer;
  v_step integer;
  v_refusal text;
  v_values integer[];
begin
  foreach v_item in array string_to_array(p_text, ',') loop
    v_parts := regexp_match(
      regexp_replace(v_item, '^\*(?=/|$)', p_first || '-' || p_last), '^(\w+)(?:-(\w+))?(?:/([0-9]{1,4}))?$'
    );
    v_from := yoke_private.cron_value(v_parts[1], p_first, p_last, p_names);
    v_to := case
      when v_parts[2] is not null then yoke_private.cron_value(v_parts[2], p_first, p_last, p_names)
      when v_parts[3] is not null then p_last
      else v_from
    end;
    -- Sunday is both 0 and 7, which makes sat-sun a range.
    if p_names[1] = 'sunday' and v_from > 0 and v_to = 0 then
      v_to := 7;
    end if;
    v_step := coalesce(v_parts[3]::integer, 1);
    v_refusal := case
      when v_from is null or v_to is null
        then format('must be *, a value from %s to %s, or a range, with an optional /step', p_first, p_last)
      when v_from > v_to then 'is a range that runs backwards: write it as two'
      when v_step not between 1 and p_last + 1 then format('must have a step from 1 to %s', p_last + 1)
    end;
    if v_refusal is not null then
      raise exception 'cron: the % "%" %', p_label, v_item, v_refusal using errcode = 'YK400';
    end if;
    v_values := v_values || array(select generate_series(v_from, v_to, v_step));
  end loop;
  return array(select distinct unnest(v_values) order by 1);
end $$;
