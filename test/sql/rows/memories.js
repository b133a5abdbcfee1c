export const insert = `
  select yoke_private.memory_write(
    tenant_id, requester_actor_id, 'drink', 'Tea', 'agent', array[message_id], turn_id
  ) from call`;
