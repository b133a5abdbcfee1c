-- Refuses a post that would use a blob it cannot see, or bring erased content back as an edit or a mirror.
-- The locks make a concurrent erasure wait for this post, and so find it.
create or replace function yoke_private.check_sources(p_new yoke_private.new_message, p_member uuid) returns void
language plpgsql as $$
declare
  v_id uuid;
  v_position bigint;
begin
  for v_id, v_position in
    select (p.part ->> 'blobId')::uuid, p.position - 1
    from jsonb_array_elements(p_new.body -> 'parts') with ordinality p (part, position) where p.part ? 'blobId'
  loop
    perform from yoke.blobs b where b.id = v_id and b.tenant_id = p_new.tenant_id for key share;
    if not found or (p_member is not null and not yoke_private.can_see_blob(p_new.tenant_id, v_id, p_member)) then
      raise exception 'body.parts[%].blobId: blob % was not found', v_position, v_id using errcode = 'YK404';
    end if;
  end loop;
  for v_id in
    select r ->> 'targetMessageId'
    from jsonb_array_elements(p_new.relations) r where r ->> 'relationType' in ('edit', 'mirror')
  loop
    perform from yoke.messages m where m.id = v_id and m.erased_at is null for key share;
    if not found then
      raise exception 'message % has been erased, so it cannot be edited or mirrored', v_id using errcode = 'YK409';
    end if;
  end loop;
end $$;
