export const insert = `
  insert into yoke_private.outputs (turn_id, tenant_id, message_id, value)
  select turn_id, tenant_id, message_id, '{}' from call`;
