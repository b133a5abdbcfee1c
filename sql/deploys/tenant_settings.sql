-- recorded_settings, over those of the workers that serve this tenant alone.
create or replace function yoke_private.tenant_settings(p_tenant_id text) returns jsonb
language plpgsql stable as $$
begin
  return coalesce((
    select jsonb_object_agg(entry.key, entry.value order by w.started_at)
    from yoke_private.workers w, jsonb_each(w.agents) entry where w.only_tenant_id = p_tenant_id
  ), '{}') || yoke_private.recorded_settings();
end $$;
