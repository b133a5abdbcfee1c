export const insert = `
  insert into yoke_private.follow_ups (call_id, tenant_id, join_id, run_at)
  select id, tenant_id, join_id, now() from call`;
