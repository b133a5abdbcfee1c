-- One row for each read, {monologueId, actorId, afterSeq, lastSeq}, holding the first page of that range as JSON.
create or replace function yoke_private.monologues_read(p_reads jsonb) returns table (entries text)
language plpgsql stable as $$
begin
  return query
    select yoke_private.monologue_page(r.monologue_id, r.actor_id, r.after_seq, r.last_seq, p_summarised => false)::text
    from rows from (
      jsonb_to_recordset(p_reads) as ("monologueId" uuid, "actorId" uuid, "afterSeq" integer, "lastSeq" integer)
    ) with ordinality r (monologue_id, actor_id, after_seq, last_seq, position)
    order by r.position;
end $$;

call yoke_private.pin_plans('yoke_private.monologues_read');
