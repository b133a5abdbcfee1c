-- Hands egress those of these results that have files for the forum. Their turns are live.
create or replace function yoke_private.forum_files_enqueue(p_results yoke.messages[]) returns void
language plpgsql as $$
begin
  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, turn_id)
  select 'egress', m.tenant_id, t.join_id, m.id, m.turn_id
  from generate_subscripts(p_results, 1) i, lateral (select (p_results[i]).*) m,
    yoke_private.live_turn_by_id(m.turn_id) t
  where yoke_private.forum_files(p_results[i]) is not null
  order by i;
  if found then
    perform yoke_private.wake('egress');
  end if;
end $$;
