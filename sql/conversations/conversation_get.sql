create or replace function yoke.conversation_get(tenant_id text, conversation_id uuid)
returns setof yoke.conversations rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return next yoke_private.check_reader(tenant_id, conversation_id);
end $$;

comment on function yoke.conversation_get is
  'One conversation. A member must be an active participant.';
call yoke_private.allow('member', 'yoke.conversation_get');
call yoke_private.pin_plans('yoke.conversation_get');
