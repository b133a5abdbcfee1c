-- What turns_advance leaves out when it is large.
create or replace function yoke_private.turn_metadata(
  p_conversation_id uuid, p_requester_id uuid, out conversation jsonb, out requester jsonb
)
language sql stable as $$
  select (select c.metadata from yoke.conversations c where c.id = p_conversation_id),
    (select a.metadata from yoke.actors a where a.id = p_requester_id)
$$;

call yoke_private.pin_plans('yoke_private.turn_metadata');
