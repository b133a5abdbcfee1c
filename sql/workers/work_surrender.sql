-- Takes its turns and deliveries from a worker that can beat but cannot work. No turn is blamed for that.
create or replace function yoke_private.work_surrender(p_worker_id uuid) returns void
language plpgsql as $$
declare
  v_turn record;
begin
  for v_turn in
    select t.id, t.monologue_id from yoke_private.live_turns t where t.status = 'running' and t.worker_id = p_worker_id
  loop
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    perform yoke_private.turn_release(t.id, 'queued') from yoke_private.live_turn_by_id(v_turn.id) t
    where t.worker_id = p_worker_id and t.monologue_id = v_turn.monologue_id;
  end loop;

  update yoke_private.deliveries d
  set status = 'pending', in_doubt_at = case when d.in_doubt_at is not null then yoke_private.now() end
  where d.id = any (array(
    select s.id from yoke_private.deliveries s where s.status = 'sending' and s.worker_id = p_worker_id
    for update skip locked
  ));
end $$;
