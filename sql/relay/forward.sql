-- Copies agents' text and their tools' files to their forums, then announces the turns that have ended.
create or replace function yoke_private.forward(p_rows yoke_private.outbox[], p_definitions jsonb) returns void
language plpgsql as $$
declare
  v_copies yoke.messages[];
  v_copy yoke.messages;
  v_child_turn_ids uuid[];
begin
  v_copies := yoke_private.append(array(
    select yoke_private.new_message(
      j.tenant_id, j.forum_id, p_in_monologue => false, p_source_id => m.id, p_turn_id => m.turn_id,
      p_body => jsonb_build_object('parts', portable.parts, 'meta', case
        when m.trace ? 'citations' then jsonb_build_object('sourceMessageId', m.id) || yoke_private.cited_meta(m)
        else jsonb_build_object('sourceMessageId', m.id)
      end),
      p_author => j.forum_participant_id, p_branch_id => j.branch_id,
      p_relations => (select r.relations from yoke_private.reply_relation(m) r)
    )
    -- 1. Each row's message and join.
    from unnest(p_rows) with ordinality o, yoke_private.message_by_id(o.message_id) m,
      yoke_private.join_by_id(o.join_id) j,
      -- 2. Its text as its review left it, or a result's files. `offset 0` has that worked out once, not twice.
      lateral (
        select coalesce(yoke_private.cleared_parts(m.body, m.trace), yoke_private.forum_files(m)) as parts offset 0
      ) portable
    where portable.parts is not null
      -- 3. Under `final`, text that comes with a call stays behind. A step says which setting it was taken under.
      and (not m.body @? '$.parts[*] ? (@.type == "tool_call")' or 'final' is distinct from coalesce(
        m.trace ->> 'forward',
        (
          select yoke_private.agent_setting(i, p_definitions || yoke_private.recorded_settings(), 'forward')
          from yoke.actor_instances i where i.actor_id = j.actor_id
        )
      ))
    order by o.ordinality
  ));
  foreach v_copy in array v_copies loop
    continue when not v_copy.body -> 'meta' ? 'citations';
    perform yoke_private.citations_store(v_copy);
  end loop;

  -- 4. A row without a message stands for the end of a turn, which so comes after that turn's text.
  with ended as (
    select o.ordinality, o.turn_id, o.turn_status, j.tenant_id, j.forum_id, j.actor_id, j.root_id
    from unnest(p_rows) with ordinality o, yoke_private.join_by_id(o.join_id) j where o.message_id is null
  ), announced as (
    insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
    select yoke_private.new_id(), e.tenant_id, e.forum_id, 'agent.turn.' || replace(e.turn_status, 'done', 'completed'),
      jsonb_build_object('turnId', e.turn_id, 'actorId', e.actor_id), yoke_private.clock()
    from ended e order by e.ordinality
  )
  select array_agg(e.turn_id) into v_child_turn_ids from ended e where e.root_id is not null;

  -- 5. The end of a sub-agent's turn is the result of the call that asked it.
  if v_child_turn_ids is not null then
    perform yoke_private.delegation_settle(d.call_id)
    from yoke_private.delegations d where d.child_turn_id = any (v_child_turn_ids);
  end if;
end $$;
