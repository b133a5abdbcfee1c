-- A message's body, with the whole of its parts if it is an abridged copy.
create or replace function yoke_private.whole_body(p_message yoke.messages) returns jsonb
language plpgsql stable as $$
begin
  return p_message.body || coalesce((
    select jsonb_build_object('parts', yoke_private.portable_parts(m.body, true))
    from yoke.messages m
    where m.id = (p_message.trace ->> 'wholeIn')::uuid and m.erased_at is null and p_message.erased_at is null
  ), '{}');
end $$;
