-- Stores and announces the citations of a reply that egress has just copied to its forum.
create or replace function yoke_private.citations_store(p_reply yoke.messages) returns void
language plpgsql as $$
declare
  v_step yoke.messages := (select m from yoke_private.message_by_id(p_reply.source_message_id) m);
begin
  insert into yoke.citations (
    tenant_id, conversation_id, message_id, number, collection, key, title, url, headings, text, result_message_id
  )
  select p_reply.tenant_id, p_reply.conversation_id, p_reply.id, c.number,
    p.collection, p.key, p.title, p.url, p.headings, p.text, c.result_message_id
  from yoke_private.step_citations(v_step) with ordinality c,
    jsonb_to_record(c.passage) p (collection text, key text, title text, url text, headings text[], text text)
  order by c.number, c.ordinality;
  perform yoke_private.emit(
    p_reply.tenant_id, p_reply.conversation_id, 'agent.reply.cited',
    jsonb_build_object('messageId', p_reply.id, 'turnId', p_reply.turn_id)
  );
end $$;
