-- Adds calls to their days, in one order, since every worker that runs an agent updates the same row.
create or replace function yoke_private.usage_days_add(p_calls yoke_private.usage[]) returns void
language plpgsql as $$
begin
  insert into yoke_private.usage_days as d (
    tenant_id, day, agent, model, calls, unpriced_calls,
    input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost
  )
  select u.tenant_id, (u.created_at at time zone 'UTC')::date, u.agent, coalesce(u.model, ''),
    count(*), count(*) - count(u.cost), sum(u.input_tokens), sum(u.cache_read_tokens), sum(u.cache_write_tokens),
    sum(u.output_tokens), sum(u.reasoning_tokens), coalesce(sum(u.cost), 0)
  from unnest(p_calls) u group by 1, 2, 3, 4 order by 1, 2, 3, 4
  on conflict (tenant_id, day, agent, model) do update set
    calls = d.calls + excluded.calls,
    unpriced_calls = d.unpriced_calls + excluded.unpriced_calls,
    input_tokens = d.input_tokens + excluded.input_tokens,
    cache_read_tokens = d.cache_read_tokens + excluded.cache_read_tokens,
    cache_write_tokens = d.cache_write_tokens + excluded.cache_write_tokens,
    output_tokens = d.output_tokens + excluded.output_tokens,
    reasoning_tokens = d.reasoning_tokens + excluded.reasoning_tokens,
    cost = d.cost + excluded.cost;
end $$;
