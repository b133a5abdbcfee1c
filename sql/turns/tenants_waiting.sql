-- The tenants with a turn for a worker of this profile to run, going round from just after p_after, less p_except.
create or replace function yoke_private.tenants_waiting(
  p_after text, p_max integer, p_now timestamptz, p_profile text, p_only text default null, p_except text[] default '{}'
) returns text[]
language plpgsql stable as $$
declare
  v_tenants text[] := '{}';
  v_first text;
  v_next text := p_after;
  v_wrapped boolean := p_after = '';
begin
  if p_only is not null then
    return array(
      select t.tenant_id from yoke_private.live_turns t
      where t.status = 'queued' and t.tenant_id = p_only and t.run_at <= p_now and p_only <> all (p_except)
        and yoke_private.is_open_to(t.id, t.fence, p_profile)
      limit 1
    );
  end if;
  while cardinality(v_tenants) < p_max loop
    select t.tenant_id into v_next from yoke_private.live_turns t
    where t.status = 'queued' and t.tenant_id > v_next and t.run_at <= p_now
      and yoke_private.is_open_to(t.id, t.fence, p_profile)
    order by t.tenant_id, t.run_at limit 1;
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
