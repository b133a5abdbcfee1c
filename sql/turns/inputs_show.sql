-- Prompts leave out input that waits for its author's own turn. This ends that wait, for those of these inputs that are
-- of that kind, from the next step on. Their monologues are locked.
create or replace function yoke_private.inputs_show(p_message_ids uuid[]) returns void
language plpgsql as $$
begin
  perform yoke_private.messages_mark(array_agg(m.id), jsonb_build_object('shownFrom', c.last_seq))
  from unnest(p_message_ids) given (id), yoke_private.message_by_id(given.id) m,
    yoke_private.conversation_by_id(m.conversation_id) c
  where m.trace ? 'ownTurn'
  group by c.last_seq;
end $$;
