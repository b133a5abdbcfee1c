-- Queues each new event for the subscriptions that want it, in the transaction that wrote it.
create or replace function yoke_private.fan_out() returns trigger
language plpgsql as $$
begin
  if not exists (select from yoke_private.subscriptions) then
    return null;
  end if;
  with wanted as (
    select s.id as subscription_id, s.kind, e.tenant_id, e.conversation_id, e.event
    from (select e.*, row(e.*)::yoke.stream as event, row_number() over () as ordinal from events e) e
    join yoke_private.subscriptions s
      on coalesce(s.only_conversation_id::text, s.only_tenant_id, '')
        = any (array[e.conversation_id::text, e.tenant_id, ''])
      and (s.types is null or e.type = any (s.types))
      and e.tenant_id = coalesce(s.only_tenant_id, e.tenant_id)
      and e.conversation_id = coalesce(s.only_conversation_id, e.conversation_id)
    where case
      when s.kind <> 'replies' then
        s.include_monologues or (
          (select c.join_id is null from yoke.conversations c where c.id = e.conversation_id)
          and (select c.id from yoke_private.child_by_id(e.conversation_id) c) is null
        )
      when s.name = (
        select t.bridge from yoke_private.bridge_threads t where t.conversation_id = e.conversation_id
      ) then (
        select m.branch_id is null and (
          select a.is_agent from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id)
        )
        from yoke.messages m where m.id = e.id
      )
    end
    order by e.ordinal
  ), unpulled as (
    insert into yoke_private.unpulled_events (subscription_id, tenant_id, conversation_id, event)
    select w.subscription_id, w.tenant_id, w.conversation_id, w.event from wanted w where w.kind = 'pull'
  )
  insert into yoke_private.deliveries (subscription_id, tenant_id, conversation_id, message_id, event)
  select w.subscription_id, w.tenant_id, w.conversation_id,
    case (w.event).type
      when 'conversation.message.posted' then (w.event).id
      when 'conversation.message.erased' then ((w.event).payload ->> 'messageId')::uuid
    end, w.event
  from wanted w where w.kind <> 'pull';
  if found then
    perform yoke_private.wake('delivery');
  end if;
  return null;
end $$;

create or replace trigger fan_out after insert on yoke.stream referencing new table as events
for each statement execute function yoke_private.fan_out();
