export const insert = `, clerk as (
    insert into yoke.actors (tenant_id) select tenant_id from call returning id
  ), stint as (
    insert into yoke.participants (tenant_id, conversation_id, actor_id)
    select tenant_id, forum_id, clerk.id from call, clerk returning id, tenant_id
  )
  insert into yoke_private.staff (participant_id, tenant_id) select id, tenant_id from stint`;
