create or replace function yoke.tool_list_labels(tenant_id text, conversation_id uuid, branch_id uuid default null)
returns table (turn_id uuid, participant_id uuid, label text)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  return query
    select t.id, j.forum_participant_id, shown.label
    from yoke_private.joins j,
      -- `limit 1` makes the join one lookup by key.
      lateral (select * from yoke_private.live_turns t where t.monologue_id = j.monologue_id limit 1) t,
      unnest(yoke_private.turn_labels(t.id)) shown (label)
    where coalesce(j.branch_id, j.forum_id) = coalesce(branch_id, conversation_id)
    order by t.id, shown.label;
end $$;

comment on function yoke.tool_list_labels is
  'What the agents on a timeline are doing now: the labels of their running calls, with each agent''s stint.';
call yoke_private.allow('member', 'yoke.tool_list_labels');
call yoke_private.pin_plans('yoke.tool_list_labels');
