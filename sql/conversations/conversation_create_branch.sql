create or replace function yoke.conversation_create_branch(
  tenant_id text, conversation_id uuid, forked_from_message_id uuid
)
returns setof yoke.branches rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  if (yoke_private.check_reader(tenant_id, conversation_id)).join_id is not null then
    raise exception 'conversation % is a monologue: branch its forum instead', conversation_id using errcode = 'YK400';
  end if;
  return query
    insert into yoke.branches as b (tenant_id, conversation_id, forked_from_message_id, parent_branch_id, fork_seq)
    select m.tenant_id, m.conversation_id, m.id, m.branch_id, m.seq
    from yoke.messages m where m.id = forked_from_message_id and m.conversation_id = conversation_id for key share
    returning b.*;
  if not found then
    raise exception 'message % was not found in conversation %', forked_from_message_id, conversation_id
      using errcode = 'YK404';
  end if;
end $$;

comment on function yoke.conversation_create_branch is
  'Forks a forum after one of its messages, which may itself be on a branch.';
call yoke_private.allow('member', 'yoke.conversation_create_branch');
call yoke_private.pin_plans('yoke.conversation_create_branch');
