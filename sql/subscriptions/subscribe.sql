-- Creates a subscription, or replaces the filters of the one of this name. What is already queued stays.
create or replace function yoke_private.subscribe(
  p_name text, p_kind text, p_types text[], p_tenant_id text, p_conversation_id uuid, p_include_monologues boolean
) returns void
language plpgsql as $$
declare
  v_known constant text[] := array[
    'conversation.message.posted', 'conversation.message.erased', 'conversation.copy.discarded', 'agent.forum.joined',
    'agent.monologue.compacted', 'agent.turn.completed', 'agent.turn.failed', 'agent.turn.cancelled',
    'agent.turn.delayed', 'agent.tool.requested', 'agent.approval.requested',
    'agent.reply.held', 'agent.reply.released', 'agent.reply.discarded', 'agent.reply.cited'
  ];
begin
  if p_types = '{}' or not p_types <@ v_known then
    raise exception 'types is %; it must be null or list some of %', p_types, array_to_string(v_known, ', ')
      using errcode = 'YK400';
  end if;
  if p_conversation_id is not null then
    -- Naming a monologue or a child is asking for it.
    select c.join_id is not null or exists (select from yoke_private.child_by_id(c.id)) into p_include_monologues
    from yoke_private.find_conversation(yoke_private.check_name('tenant_id', p_tenant_id), p_conversation_id) c;
  end if;
  insert into yoke_private.subscriptions as s (
    name, kind, types, only_tenant_id, only_conversation_id, include_monologues
  )
  values (
    yoke_private.check_name('name', p_name), p_kind, p_types,
    case when p_tenant_id is not null then yoke_private.check_name('tenant_id', p_tenant_id) end,
    p_conversation_id, coalesce(p_include_monologues, false)
  )
  on conflict (name) do update set
    kind = excluded.kind, types = excluded.types, only_tenant_id = excluded.only_tenant_id,
    only_conversation_id = excluded.only_conversation_id, include_monologues = excluded.include_monologues
  where (s.kind = 'pull') = (excluded.kind = 'pull');
  if not found then
    raise exception 'a bridge and a pulled subscription cannot share the name %', quote_literal(p_name)
      using errcode = 'YK409';
  end if;
end $$;
