export const insert = `
  select from call, yoke.tool_define('own_tool', 'A tool of one tenant', tenant_id => call.tenant_id)`;
