export const transient = "yoke_private.limit_rates";
export const insert = `select yoke_private.limit_spend(tenant_id, gen_random_uuid(), 'posts') from call`;
