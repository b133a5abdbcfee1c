-- Checks and stores a timer. The join's forum is locked, so the agent cannot pause or leave meanwhile.
create or replace function yoke_private.schedule_add(
  p_id uuid, p_join yoke_private.joins, p_prompt text, p_run_at timestamptz, p_cron text, p_time_zone text
) returns void
language plpgsql as $$
declare
  v_next timestamptz := coalesce(
    p_run_at, case when p_cron is not null then yoke_private.cron_next(p_cron, p_time_zone, yoke_private.clock()) end
  );
  v_refusal text := case
    when yoke_private.portable_parts(yoke_private.text_body(p_prompt), false) is null then 'prompt must not be blank'
    when num_nonnulls(p_run_at, p_cron) <> 1 then 'give either run_at or cron'
    when v_next is null then format('cron "%s" would never fire: none of its months has such a day', p_cron)
    when v_next not between '1970-01-01Z' and '9999-12-31Z' then 'run_at must be between the years 1970 and 9999'
  end;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  elsif octet_length(p_prompt) > 65536 then
    raise exception 'prompt is % bytes long; the limit is 65536', octet_length(p_prompt) using errcode = 'YK413';
  end if;
  insert into yoke_private.schedules (id, tenant_id, join_id, prompt, cron, time_zone, next_run_at, paused)
  values (p_id, p_join.tenant_id, p_join.id, p_prompt, p_cron, p_time_zone, v_next, p_join.state = 'paused');
end $$;
