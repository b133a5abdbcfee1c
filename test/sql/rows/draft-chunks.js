export const transient = "yoke_private.draft_chunks";
export const insert = `
  insert into yoke_private.draft_chunks (tenant_id, forum_id, turn_id, fence, steps, draft_id, position, text)
  select tenant_id, forum_id, turn_id, 1, 0, id, 0, 'draft' from call`;
