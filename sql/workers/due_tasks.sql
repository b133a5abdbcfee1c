-- The poll behind the notifications: the tasks that have work now.
create or replace function yoke_private.due_tasks(p_worker_id uuid default null) returns text[]
language plpgsql stable as $$
begin
  return array(
    select stage from unnest(array['ingestion', 'egress']) stage where exists (select from yoke_private.outbox_ready(stage))
    union all
    select 'processor' where yoke_private.tenants_waiting('', 1, yoke_private.clock(), '') <> '{}'
    union all
    select 'trash' where exists (select from yoke_private.blob_trash b where b.due_at <= yoke_private.now())
    union all
    select 'timers' where exists (select from yoke_private.due_schedules)
    union all
    select 'deadlines' where exists (select from yoke_private.tool_calls c where c.due_at <= yoke_private.now())
    union all
    select 'delivery' where yoke_private.deliveries_due()
  );
end $$;
