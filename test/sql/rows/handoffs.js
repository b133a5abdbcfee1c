export const insert = `, handoff as (
    insert into yoke_private.handoffs (to_participant_id, tenant_id, forum_id, call_id, turn_ids, after_seq)
    select gen_random_uuid(), tenant_id, forum_id, id, '{}', 0 from call
  )
  insert into yoke_private.transfers (call_id, tenant_id, turn_id, retry_at)
  select id, tenant_id, turn_id, 'infinity' from call`;
