-- One row for each read, {monologueId, actorId, afterSeq, lastSeq}, holding the first page of that range.
create or replace function yoke_private.monologues_read(p_reads jsonb) returns table (entries json)
language plpgsql stable as $$
begin
  return query
    select yoke_private.monologue_page(r."monologueId", r."actorId", r."afterSeq", r."lastSeq", p_summarised => false)
    from jsonb_to_recordset(p_reads) r ("monologueId" uuid, "actorId" uuid, "afterSeq" integer, "lastSeq" integer);
end $$;

call yoke_private.pin_plans('yoke_private.monologues_read');
