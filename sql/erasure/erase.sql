-- Erases messages of this tenant, with all that repeat them.
create or replace function yoke_private.erase(p_tenant_id text, p_message_ids uuid[]) returns void
language plpgsql as $$
begin
  perform yoke_private.removal_run('yoke_private.erase_attempt', p_tenant_id, p_message_ids);
end $$;
