-- Deletes these rows and makes their copies, so that both happen or neither does.
create or replace function yoke_private.outbox_copy(p_stage text, p_ids bigint[], p_definitions jsonb) returns void
language plpgsql as $$
declare
  v_rows yoke_private.outbox[];
begin
  with taken as (
    -- One lookup for each id. Planned while the table is empty, `id = any` would read the whole stage.
    delete from yoke_private.outbox o where o.ctid = any (array(
      select (select r.ctid from yoke_private.outbox r where r.stage = p_stage and r.id = given.id)
      from unnest(p_ids) given (id)
    ))
    returning o
  )
  select array_agg(t.o order by (t.o).id) into v_rows from taken t;
  if p_stage = 'ingestion' then
    perform yoke_private.ingest(v_rows, p_definitions);
  else
    perform yoke_private.forward(v_rows, p_definitions);
  end if;
end $$;
