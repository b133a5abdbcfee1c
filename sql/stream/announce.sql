-- Any role can listen, so the payload holds no content, name or tenant.
create or replace function yoke_private.announce() returns trigger
language plpgsql as $$
begin
  perform yoke_private.notify('yoke_stream', format(
    '{"type":"%s","conversationId":"%s","seq":%s}', e.type, e.conversation_id, coalesce(e.payload ->> 'seq', 'null')
  ))
  from events e;
  return null;
end $$;

create or replace trigger announce after insert on yoke.stream referencing new table as events
for each statement execute function yoke_private.announce();
