-- The settings that ingestion and egress act on, by agent name: those of the newest worker whose file has the agent.
create or replace function yoke_private.recorded_settings() returns jsonb
language plpgsql stable as $$
begin
  return (
    select coalesce(jsonb_object_agg(agent.name, agent.settings order by w.started_at), '{}')
    from (
      select distinct on (w.profile) w.agents, w.started_at from yoke_private.workers w
      order by w.profile, w.started_at desc
    ) w, jsonb_each(w.agents) agent (name, settings)
  );
end $$;
