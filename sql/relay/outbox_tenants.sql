-- The tenants with rows that are ready, going round from just after p_after.
create or replace function yoke_private.outbox_tenants(p_stage text, p_after text, p_max integer) returns text[]
language plpgsql stable as $$
declare
  v_tenants text[] := '{}';
  v_next text := p_after;
  v_wrapped boolean := p_after = '';
begin
  while cardinality(v_tenants) < p_max loop
    select o.tenant_id into v_next from yoke_private.outbox_ready(p_stage) o
    where o.tenant_id > v_next order by o.tenant_id, o.id limit 1;
    if found then
      exit when v_next = v_tenants[1];
      v_tenants := v_tenants || v_next;
    else
      exit when v_wrapped;
      v_wrapped := true;
      v_next := '';
    end if;
  end loop;
  return v_tenants;
end $$;
