export const insert = `
  insert into yoke_private.staff (participant_id, tenant_id)
  select p.id, p.tenant_id from call join yoke.participants p
    on p.conversation_id = call.forum_id and p.actor_id = call.requester_actor_id`;
