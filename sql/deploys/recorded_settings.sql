-- The settings that ingestion and egress act on, by agent name: those of the newest worker whose file has the agent.
-- A worker for one tenant alone has no say.
create or replace function yoke_private.recorded_settings() returns jsonb
language plpgsql stable as $$
declare
  v_settings jsonb := '{}';
  v_worker record;
begin
  for v_worker in select w.agents from yoke_private.workers w where w.only_tenant_id is null order by w.started_at loop
    v_settings := v_settings || v_worker.agents;
  end loop;
  return v_settings;
end $$;
