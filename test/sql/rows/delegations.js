export const insert = `, child as (
    insert into yoke.conversations (tenant_id) select tenant_id from call returning id
  ), place as (
    insert into yoke_private.children (id, tenant_id, parent_id, root_id)
    select child.id, tenant_id, forum_id, forum_id from call, child
  ), delegation as (
    insert into yoke_private.delegations (
      call_id, tenant_id, parent_id, child_id, child_join_id, child_turn_id, origin_turn_id, origin_id, is_open
    )
    select call.id, tenant_id, forum_id, child.id, gen_random_uuid(), gen_random_uuid(), turn_id, forum_id, false
    from call, child returning call_id, tenant_id
  )
  insert into yoke_private.due_delegations (tenant_id, call_id, retry_at, created_at)
  select tenant_id, call_id, 'infinity', now() from delegation`;
