-- The person behind a monologue's input, or null for the system or an agent. It reads only what Yoke itself wrote:
-- the trace, and the meta of a copy, which ingestion builds afresh. So no text or meta in a post can change it.
create or replace function yoke_private.asker(p_body jsonb, p_trace jsonb) returns uuid
language sql immutable
return case
  when p_trace ?| '{note,handedOver}' then p_trace ->> 'requesterId'
  when not p_trace ? 'authorKind' then coalesce(p_trace ->> 'actorId', p_body #>> '{meta,sourceActorId}')
end::uuid;
