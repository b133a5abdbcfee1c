-- One batch of ingestion or egress, which costs about as much as p_max_rows short messages. It is shared evenly among
-- the tenants from just after p_after_tenant to `last_tenant`. p_definitions holds the settings in the worker's own
-- file, by agent name. With p_await, the batch is for that destination alone.
-- `left_over` names a destination that still has rows: because the batch was full, because another transaction holds
-- it, or because its next row `is_large` and needs a batch of its own.
-- With p_except, the batch leaves those tenants out, and `behind` names any in it that have a long backlog.
create or replace function yoke_private.outbox_drain(
  p_stage text, p_max_rows integer, p_definitions jsonb, p_singly boolean, p_await uuid,
  p_after_tenant text default '', p_only_tenant text default null, p_except text[] default null,
  out copied integer, out left_over uuid, out is_large boolean, out last_tenant text, out behind text[]
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_tenants text[];
  v_next text[];
  v_ids bigint[];
  v_large uuid[];
begin
  -- 1. Choose the tenants, and then their rows.
  if p_await is not null then
    perform yoke_private.await_conversation(p_await);
    v_tenants := array(select c.tenant_id from yoke_private.conversation_by_id(p_await) c);
  elsif p_only_tenant is not null then
    v_tenants := array[p_only_tenant];
  else
    v_tenants := yoke_private.outbox_tenants(p_stage, p_after_tenant, p_max_rows, p_except);
  end if;
  select 0, false, coalesce(v_tenants[cardinality(v_tenants)], p_after_tenant) into copied, is_large, last_tenant;
  if v_tenants = '{}' then
    return;
  end if;
  select * into v_ids, v_large
  from yoke_private.outbox_share(p_stage, v_tenants, p_max_rows / cardinality(v_tenants), p_await);

  -- 2. Copy them.
  if v_ids is not null and p_singly then
    perform yoke_private.outbox_copy_singly(p_stage, v_ids, p_definitions);
  elsif v_ids is not null then
    perform yoke_private.outbox_copy(p_stage, v_ids, p_definitions);
  end if;
  copied := coalesce(cardinality(v_ids), 0);

  -- 3. Name what is left. Chance gives every tenant its turn, and a contended destination its turn among large rows.
  if v_large is not null and random() < 0.9 then
    select l.id, true into left_over, is_large from unnest(v_large) l (id) order by random() limit 1;
  else
    v_next := case
      when p_only_tenant is null then yoke_private.outbox_tenants(p_stage, last_tenant, 20, p_except) else v_tenants
    end;
    select o.destination_id into left_over from unnest(v_next) tenant (id), lateral (
      select * from yoke_private.outbox_ready(p_stage) o where o.tenant_id = tenant.id
      order by o.id limit 20 / cardinality(v_next) + 1
    ) o order by random() limit 1;
  end if;
  if p_except is not null and copied > 0 and left_over is not null then
    behind := yoke_private.outbox_behind(p_stage, v_tenants);
  end if;
end $$;

call yoke_private.pin_plans('yoke_private.outbox_drain');
