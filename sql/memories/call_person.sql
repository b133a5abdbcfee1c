-- The requester of a running call, which may use what is that person's own. Someone may have joined since its step.
create or replace function yoke_private.call_person(p_call_id uuid, out tenant_id text, out person_id uuid)
language plpgsql stable as $$
begin
  select c.tenant_id, c.requester_actor_id into tenant_id, person_id from yoke_private.tool_calls c
  where c.id = p_call_id and c.status = 'running' and c.requester_actor_id = yoke_private.sole_person(c.turn_id)
    -- Without the mark, its result could not be hidden later.
    and yoke_private.personal_mark(c.message_id) is not null;
  if not found then
    raise exception 'The call did nothing, because it needs a conversation with just the person who asked.'
      using errcode = 'YK403';
  end if;
end $$;

call yoke_private.pin_plans('yoke_private.call_person');
