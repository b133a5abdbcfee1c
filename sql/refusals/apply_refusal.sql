-- Marks the messages that the provider refuses, so that prompts and summaries have a note in their place.
create or replace function yoke_private.apply_refusal(p_changes jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.messages_mark(
    array(select m.id from yoke.messages m where m.conversation_id = t.monologue_id and m.seq = any (c.seqs)),
    '{"refused": true}'
  )
  from jsonb_populate_recordset(null::yoke_private.refusal_change, p_changes) c,
    yoke_private.live_turn_by_id(c."turnId") t;
end $$;
