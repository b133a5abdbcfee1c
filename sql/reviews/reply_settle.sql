-- Ends the hold on a reply whose monologue is locked, and tells the app.
create or replace function yoke_private.reply_settle(p_reply yoke_private.reviews, p_outcome text, p_decided_by text)
returns void
language plpgsql as $$
begin
  update yoke_private.reviews r set
    due_at = null, calls = null, outcome = p_outcome, decided_by = p_decided_by, decided_at = yoke_private.clock()
  where r.id = p_reply.id;
  perform yoke_private.emit_with_root(
    j.tenant_id, j.forum_id,
    case when p_outcome in ('released', 'edited') then 'agent.reply.released' else 'agent.reply.discarded' end,
    jsonb_build_object('replyId', p_reply.id, 'turnId', p_reply.turn_id, 'outcome', p_outcome)
  )
  from yoke_private.join_by_id(p_reply.join_id) j;
end $$;
