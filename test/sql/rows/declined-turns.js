export const transient = "yoke_private.declined_turns";
export const insert = `
  insert into yoke_private.declined_turns (
    turn_id, tenant_id, join_id, fence, profiles, agent_version, tools, defers, cause
  )
  select turn_id, tenant_id, join_id, 0, '{}', 0, '{}', false, 'unknown' from call`;
