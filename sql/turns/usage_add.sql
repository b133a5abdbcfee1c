create or replace function yoke_private.usage_add(p_tenant_id text, p_actor_id uuid, p_tokens bigint) returns void
language plpgsql as $$
begin
  insert into yoke_private.daily_usage as u (tenant_id, actor_id, day, tokens)
  values (p_tenant_id, p_actor_id, (yoke_private.now() at time zone 'UTC')::date, p_tokens)
  on conflict (actor_id, day, tenant_id) do update set tokens = u.tokens + excluded.tokens;
end $$;
