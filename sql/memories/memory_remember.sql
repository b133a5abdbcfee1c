-- A call of `remember`. Whose memory it writes follows from the call, and never from its input.
create or replace function yoke_private.memory_remember(p_call_id uuid, p_key text, p_text text) returns void
language plpgsql as $$
begin
  perform yoke_private.memory_write(
    p.tenant_id, p.person_id, p_key, p_text, 'agent', yoke_private.call_sources(c), c.turn_id
  )
  from yoke_private.call_person(p_call_id) p left join yoke_private.tool_calls c on c.id = p_call_id;
end $$;

call yoke_private.pin_plans('yoke_private.memory_remember');
