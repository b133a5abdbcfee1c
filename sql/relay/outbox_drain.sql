-- One batch of ingestion or egress. p_definitions holds the settings in the worker's own file, by agent name.
-- `left_over` names a destination that still has rows, because the batch was full or another transaction holds it.
create or replace function yoke_private.outbox_drain(
  p_stage text, p_max_rows integer, p_definitions jsonb, p_singly boolean, p_await uuid,
  out copied integer, out left_over uuid
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_locked uuid[];
  v_ids bigint[];
begin
  if p_await is not null then
    perform yoke_private.await_conversation(p_await);
  end if;
  v_locked := array(
    select c.id from yoke_private.outbox_ready(p_stage) o,
      lateral (select c.id from yoke.conversations c where c.id = o.destination_id for no key update skip locked) c
    where p_await is null or o.destination_id = p_await
    limit p_max_rows
  );
  -- Read again under the locks, so that each destination's rows are taken from its first.
  if v_locked <> '{}' then
    v_ids := array(
      select o.id from yoke_private.outbox_ready(p_stage) o where o.destination_id = any (v_locked)
      order by o.id limit p_max_rows
    );
    if p_singly then
      perform yoke_private.outbox_copy_singly(p_stage, v_ids, p_definitions);
    else
      perform yoke_private.outbox_copy(p_stage, v_ids, p_definitions);
    end if;
  end if;
  copied := coalesce(cardinality(v_ids), 0);
  select o.destination_id into left_over
  from (select * from yoke_private.outbox_ready(p_stage) limit 20) o order by random() limit 1;
end $$;

call yoke_private.pin_plans('yoke_private.outbox_drain');
