export const insert = `select yoke.limit_set('uploads', 1000, tenant_id) from call`;
