create or replace function yoke.usage_by_day(
  tenant_id text, first_day date default null, last_day date default null, agent_name text default null
) returns table (
  day date, agent text, model text, calls bigint, unpriced_calls bigint, input_tokens bigint, cache_read_tokens bigint,
  cache_write_tokens bigint, output_tokens bigint, reasoning_tokens bigint, cost numeric
)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_name('tenant_id', tenant_id);
  last_day := coalesce(last_day, yoke_private.today());
  first_day := coalesce(first_day, last_day - 29);
  if not (isfinite(first_day) and isfinite(last_day)) or first_day > last_day then
    raise exception 'first_day (%) must be a date no later than last_day (%)', first_day, last_day
      using errcode = 'YK400';
  elsif last_day - first_day >= 366 then
    raise exception 'the range has % days; the limit is 366', last_day - first_day + 1 using errcode = 'YK400';
  end if;
  return query
    select d.day, d.agent, nullif(d.model, ''), d.calls, d.unpriced_calls, d.input_tokens, d.cache_read_tokens,
      d.cache_write_tokens, d.output_tokens, d.reasoning_tokens,
      case when d.calls > d.unpriced_calls then trim_scale(d.cost) end
    from yoke_private.usage_days d
    where d.tenant_id = tenant_id and d.day between first_day and last_day and d.agent = coalesce(agent_name, d.agent)
    order by d.day, d.agent, d.model;
end $$;

comment on function yoke.usage_by_day is
  'A tenant''s usage for each day (UTC), agent and model: the last 30 days by default, and at most 366. cost is in US '
  'dollars and leaves out the unpriced_calls; it is null if no call had a price.';
call yoke_private.allow('app', 'yoke.usage_by_day');
call yoke_private.pin_plans('yoke.usage_by_day');
