create or replace function yoke_private.check_branch(p_conversation_id uuid, p_branch_id uuid) returns void
language plpgsql stable as $$
begin
  if not exists (select from yoke.branches b where b.id = p_branch_id and b.conversation_id = p_conversation_id) then
    raise exception 'branch % was not found in conversation %', p_branch_id, p_conversation_id using errcode = 'YK404';
  end if;
end $$;
