-- The newest forums in which a viewer is active, of those that were created before a time.
create or replace function yoke_private.recall_forums(
  p_tenant_id text, p_viewer_id uuid, p_before timestamptz, p_max_rows integer
) returns yoke_private.recall_forum[]
language plpgsql stable as $$
declare
  -- An id begins with the millisecond in which it was made.
  v_last_id uuid := rpad(coalesce(lpad(to_hex((date_part('epoch', p_before) * 1000)::bigint), 12, '0'), ''), 32, 'f');
begin
  return array(
    select (c.id, c.last_seq, c.created_at, c.last_message_at)::yoke_private.recall_forum
    from (
      select p.conversation_id from yoke.participants p
      where p.actor_id = p_viewer_id and p.tenant_id = p_tenant_id and p.left_at is null
        and p.conversation_id <= v_last_id
      order by p.conversation_id desc
    ) p, lateral (select * from yoke.conversations c where c.id = p.conversation_id limit 1) c
    where c.join_id is null and not exists (select from yoke_private.child_by_id(c.id))
    limit p_max_rows
  );
end $$;
