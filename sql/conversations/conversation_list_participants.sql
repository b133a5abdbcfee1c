create or replace function yoke.conversation_list_participants(
  tenant_id text, conversation_id uuid, include_left boolean default false
)
returns setof yoke.participants
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  return query select * from yoke.participants p
    where p.conversation_id = conversation_id and (include_left or p.left_at is null)
    order by p.joined_at, p.id;
end $$;

comment on function yoke.conversation_list_participants is 'A conversation''s stints, in the order they began.';
call yoke_private.allow('member', 'yoke.conversation_list_participants');
call yoke_private.pin_plans('yoke.conversation_list_participants');
