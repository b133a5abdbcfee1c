-- The tenants with rows that are ready, going round from just after p_after, less p_except.
create or replace function yoke_private.outbox_tenants(p_stage text, p_after text, p_max integer, p_except text[])
returns text[]
language plpgsql stable as $$
declare
  v_tenants text[] := '{}';
  v_first text;
  v_next text := p_after;
  v_wrapped boolean := p_after = '';
begin
  while cardinality(v_tenants) < p_max loop
    select o.tenant_id into v_next from yoke_private.outbox_ready(p_stage) o
    where o.tenant_id > v_next order by o.tenant_id, o.id limit 1;
    if found then
      exit when v_next = v_first;
      v_first := coalesce(v_first, v_next);
      continue when v_next = any (p_except);
      v_tenants := v_tenants || v_next;
    else
      exit when v_wrapped;
      v_wrapped := true;
      v_next := '';
    end if;
  end loop;
  return v_tenants;
end $$;
