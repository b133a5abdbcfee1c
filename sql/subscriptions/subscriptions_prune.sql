-- Deletes finished deliveries that are past retention, the queues of ended subscriptions, and early events that
-- nothing followed. True if there may be more.
create or replace function yoke_private.subscriptions_prune(p_max integer default 2000) returns boolean
language plpgsql as $$
declare
  v_before timestamptz := yoke_private.now() - (select s.stream_retention from yoke_private.settings s);
  v_deleted integer;
begin
  with recursive queued (id) as (
    select '00000000-0000-0000-0000-000000000000'::uuid
    union all
    select least(
      (select e.subscription_id from yoke_private.unpulled_events e where e.subscription_id > q.id order by 1 limit 1),
      (
        select d.subscription_id from yoke_private.deliveries d
        where d.subscription_id > q.id and d.finished_at is null order by 1 limit 1
      )
    ) from queued q where q.id is not null
  ), ended as (
    select q.id from queued q except select s.id from yoke_private.subscriptions s
  ), unpulled as (
    delete from yoke_private.unpulled_events e where e.ctid = any (array(
      select e.ctid from yoke_private.unpulled_events e
      where e.subscription_id = any (array(table ended)) limit p_max for update skip locked
    )) returning 1
  ), unsent as (
    delete from yoke_private.deliveries d where d.id = any (array(
      select d.id from yoke_private.deliveries d
      where d.subscription_id = any (array(table ended)) and d.finished_at is null limit p_max for update skip locked
    )) returning 1
  ), finished as (
    delete from yoke_private.deliveries d where d.id = any (array(
      select old.id
      from (
        -- Each status is one range of the index on finished deliveries.
        values ('sent', v_before), ('skipped', v_before), ('failed', v_before - interval '30 days')
      ) kept (status, since), lateral (
        select d.id from yoke_private.deliveries d
        where d.status = kept.status and d.finished_at < kept.since limit p_max for update skip locked
      ) old
    )) returning 1
  ), early as (
    delete from yoke_private.early_events e where e.ctid = any (array(
      select e.ctid from yoke_private.early_events e
      where e.expires_at < yoke_private.now() limit p_max for update skip locked
    )) returning 1
  )
  select count(*) into v_deleted
  from (table unpulled union all table unsent union all table finished union all table early) deleted;
  return v_deleted >= p_max;
end $$;

call yoke_private.pin_plans('yoke_private.subscriptions_prune');
