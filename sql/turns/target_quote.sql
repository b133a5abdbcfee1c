-- The words of the forum message that an input points at. They are looked up, not stored, so that erasure needs no
-- further rule. Null unless the agent has had that message itself, since only then does erasing it reach the agent's
-- summaries and its worker's cache. Null too once the message is erased, or its provider has refused it.
create or replace function yoke_private.target_quote(p_input yoke.messages) returns json
language plpgsql stable as $$
declare
  v_target yoke.messages := (select m from yoke_private.message_by_id((p_input.trace ->> 'targetMessageId')::uuid) m);
  v_join_id uuid := (select c.join_id from yoke_private.conversation_by_id(p_input.conversation_id) c);
  v_is_refused boolean;
  v_text text;
begin
  select bool_or(coalesce(m.trace ? 'refused', false)) into v_is_refused
  from unnest(yoke_private.message_copies(coalesce(v_target.source_message_id, v_target.id))) copy (id),
    yoke_private.message_by_id(copy.id) m, yoke_private.conversation_by_id(m.conversation_id) c
  where c.join_id = v_join_id;
  if v_is_refused is not false or v_target.erased_at is not null then
    return null;
  end if;

  select coalesce(string_agg(coalesce(p.part ->> 'text', p.part ->> 'caption'), ' ' order by p.position), '')
  into v_text
  from jsonb_array_elements(yoke_private.portable_parts(v_target.body, true)) with ordinality p (part, position);
  return json_build_object(
    'text', case when length(v_text) > 300 then left(v_text, 200) || ' ... ' || right(v_text, 95) else v_text end,
    'sentAt', v_target.created_at,
    'isOwn', yoke_private.actor_of(v_target.author_participant_id)
      is not distinct from (select j.actor_id from yoke_private.join_by_id(v_join_id) j)
  );
end $$;
