-- One row for each read, {monologueId, actorId, afterSeq, lastSeq}, holding the first page of that range as JSON.
-- The rows end early once they hold 1 MB, which bounds the statement's time and its answer.
create or replace function yoke_private.monologues_read(p_reads jsonb, p_page_bytes integer default 1000000)
returns table (entries text)
language plpgsql stable as $$
declare
  v_read record;
  v_bytes integer := 0;
begin
  for v_read in
    select * from jsonb_to_recordset(p_reads)
      r ("monologueId" uuid, "actorId" uuid, "afterSeq" integer, "lastSeq" integer)
  loop
    entries := yoke_private.monologue_page(
      v_read."monologueId", v_read."actorId", v_read."afterSeq", v_read."lastSeq", false, p_page_bytes
    );
    return next;
    v_bytes := v_bytes + octet_length(entries);
    exit when v_bytes > 1000000;
  end loop;
end $$;

call yoke_private.pin_plans('yoke_private.monologues_read');
