-- One row for each read, {monologueId, actorId, afterSeq, lastSeq}, holding the entries in that range.
create or replace function yoke_private.monologues_read(p_reads jsonb) returns table (entries json)
language plpgsql stable as $$
begin
  return query
    select (
      select coalesce(json_agg(yoke_private.monologue_entry(m, agent.id) order by m.seq), '[]') from yoke.messages m
      where m.conversation_id = r."monologueId" and m.seq > r."afterSeq" and m.seq <= r."lastSeq"
    )
    from jsonb_to_recordset(p_reads) r ("monologueId" uuid, "actorId" uuid, "afterSeq" integer, "lastSeq" integer)
    left join lateral yoke_private.agent_participant(r."monologueId", r."actorId") agent on true;
end $$;

call yoke_private.pin_plans('yoke_private.monologues_read');
