-- What viewers may see of a turn's draft: {id, chunks, text}, or null. p_held is the {id, chunks} that the reader
-- already has, and text is what follows that.
create or replace function yoke_private.draft_read(p_tenant_id text, p_turn_id uuid, p_held jsonb) returns jsonb
language plpgsql stable as $$
declare
  v_draft_id uuid := (
    select c.draft_id from yoke_private.draft_chunks c
    where c.turn_id = p_turn_id and c.position = 0 and c.tenant_id = p_tenant_id and exists (
      select from yoke_private.live_turns t
      where t.id = p_turn_id and t.fence = c.fence and t.steps = c.steps
        and t.worker_id in (select w.id from yoke.workers w)
    ) and (c.person_id is null or c.person_id = yoke_private.sole_person(p_turn_id))
  );
  v_from integer := case when v_draft_id = (p_held ->> 'id')::uuid then (p_held -> 'chunks')::integer else 0 end;
begin
  -- A review may have been bound since the step began.
  if coalesce(v_draft_id::text, p_held ->> 'id') is not null and exists (select from yoke_private.bound_hooks)
    and yoke_private.reviewers_of(p_turn_id) <> '[]'
  then
    return null;
  end if;
  -- While a finished step is on its way to the forum, its draft stays up and the next step's waits.
  if v_draft_id is distinct from (p_held ->> 'id')::uuid and exists (
    select from yoke_private.outbox_of('egress', p_tenant_id) o where o.turn_id = p_turn_id and o.message_id is not null
  ) then
    return p_held || '{"text": ""}';
  elsif v_draft_id is null then
    return null;
  end if;
  return (
    select jsonb_build_object(
      'id', v_draft_id, 'chunks', v_from + count(*), 'text', coalesce(string_agg(c.text, '' order by c.position), '')
    )
    from yoke_private.draft_chunks c where c.turn_id = p_turn_id and c.position >= v_from
  );
end $$;
