-- A stage's rows, with the conversation that each writes to, less those behind a row that is set aside.
-- The expressions are those of the index by tenant, and `h.stage || ''` keeps that check on the index of such rows.
create or replace function yoke_private.outbox_ready(p_stage text)
returns table (id bigint, tenant_id text, cost integer, destination_id uuid)
language sql stable as $$
  select o.id + 0, o.tenant_id || '', o.cost, (
    select case p_stage when 'ingestion' then j.monologue_id else j.forum_id end
    from yoke_private.joins j where j.id = o.join_id
  )
  from yoke_private.outbox o
  where o.stage collate "C" = p_stage
    and o.join_id <> all (array(
      select h.join_id from yoke_private.outbox h where h.retry_at > yoke_private.now() and h.stage || '' = p_stage
    ))
$$;
