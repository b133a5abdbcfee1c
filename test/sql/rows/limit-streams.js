export const transient = "yoke_private.limit_streams";
export const insert = `
  insert into yoke_private.limit_streams (tenant_id, actor_id) select tenant_id, gen_random_uuid() from call`;
