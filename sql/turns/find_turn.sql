create or replace function yoke_private.find_turn(p_tenant_id text, p_turn_id uuid) returns yoke.turns
language plpgsql stable as $$
declare
  v_turn yoke.turns;
begin
  select * into v_turn from yoke.turns t where t.id = p_turn_id and t.tenant_id = p_tenant_id;
  if not found then
    raise exception 'turn % was not found', p_turn_id using errcode = 'YK404';
  end if;
  return v_turn;
end $$;
