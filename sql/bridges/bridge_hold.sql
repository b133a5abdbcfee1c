-- Keeps an event until what it depends on arrives. One with text is kept no longer than a platform's quick retries
-- last.
create or replace function yoke_private.bridge_hold(p_tenant_id text, p_bridge text, p_event jsonb) returns void
language sql as $$
  insert into yoke_private.early_events (tenant_id, bridge, external_id, thread, event, expires_at) values (
    p_tenant_id, p_bridge, p_event ->> 'id',
    case when p_event ->> 'kind' = 'message' then p_event ->> 'thread' end, p_event,
    yoke_private.now() + case p_event ->> 'kind' when 'deletion' then interval '2 days' else interval '10 minutes' end
  )
$$;
