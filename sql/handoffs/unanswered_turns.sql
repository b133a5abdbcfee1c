-- A join's turns whose input would get no answer if its agent left now: the live one, and those whose text has yet to
-- be forwarded. With p_or_last, also the last turn if it gave no answer and nothing has been said since its input.
create or replace function yoke_private.unanswered_turns(p_join yoke_private.joins, p_or_last boolean) returns uuid[]
language plpgsql stable as $$
declare
  v_turn_ids uuid[] := array(
    select t.id from yoke_private.live_turns t where t.monologue_id = p_join.monologue_id and not t.only_chores
    union
    select o.turn_id from yoke_private.outbox_of('egress', p_join.tenant_id) o
    where o.join_id = p_join.id and o.message_id is not null and o.turn_id is not null
  );
  v_last yoke_private.ended_turns;
  v_latest_id uuid;
begin
  if v_turn_ids <> '{}' or not p_or_last then
    return v_turn_ids;
  end if;

  select * into v_last from yoke_private.ended_turns t where t.join_id = p_join.id order by t.id desc limit 1;
  select m.id into v_latest_id from yoke_private.timeline_last(p_join.forum_id, p_join.branch_id, null, 1000) m
  -- What a turn said before it was stopped, such as its failure notice, is no answer.
  where m.type in ('message', 'reply') and (m.turn_id is distinct from v_last.id or v_last.status = 'done')
  order by m.seq desc limit 1;
  return array(
    select distinct m.turn_id from unnest(yoke_private.message_copies(v_latest_id)) copy (id),
      yoke_private.message_by_id(copy.id) m
    where m.turn_id = v_last.id and m.gate = 'answer'
  );
end $$;
