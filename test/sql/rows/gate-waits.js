export const transient = "yoke_private.gate_waits";
export const insert = `
  insert into yoke_private.gate_waits (turn_id, gate_id, tenant_id, join_id, fence, tokens)
  select turn_id, 'model', tenant_id, join_id, 0, 0 from call`;
