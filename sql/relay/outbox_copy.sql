-- Deletes these rows and makes their copies, so that both happen or neither does.
create or replace function yoke_private.outbox_copy(p_stage text, p_ids bigint[], p_definitions jsonb) returns void
language plpgsql as $$
declare
  v_rows yoke_private.outbox[];
begin
  with taken as (
    delete from yoke_private.outbox o where o.stage = p_stage and o.id = any (p_ids) returning o
  )
  select array_agg(t.o order by (t.o).id) into v_rows from taken t;
  if p_stage = 'ingestion' then
    perform yoke_private.ingest(v_rows, p_definitions);
  else
    perform yoke_private.forward(v_rows, p_definitions);
  end if;
end $$;
