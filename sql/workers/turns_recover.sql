-- Frees the running turns that nobody works on: those of workers that are gone, and those that this worker
-- does not know it has, because the answer to its claim was lost.
create or replace function yoke_private.turns_recover(p_worker_id uuid, p_held uuid[]) returns void
language plpgsql as $$
declare
  v_turn record;
begin
  for v_turn in
    select t.id, t.fence, t.monologue_id, t.worker_id <> p_worker_id as crashed,
      count(*) filter (where t.crashes > 0) over (partition by t.worker_id)::integer as suspects
    from yoke_private.live_turns t
    where t.id = any (array(
      select r.id from yoke_private.live_turns r
      where r.status = 'running' and r.worker_id = p_worker_id
        and r.claimed_at < yoke_private.now() - interval '5 seconds'
      -- p_held may still name turns that have since gone to another worker, so it speaks only for this one's.
      except select unnest(p_held)
      union all
      select r.id from yoke_private.live_turns r
      where r.status = 'running' and r.worker_id <> all (array(select w.id from yoke_private.workers w))
        -- A worker that was given up and has come back may claim just before its heartbeat registers it again.
        and r.claimed_at < yoke_private.now() - interval '2 seconds'
    )) and t.worker_id is not null
  loop
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    perform case
      when v_turn.crashed then yoke_private.turn_suspect(t, v_turn.suspects)
      else yoke_private.turn_release(t.id, 'queued')
    end
    from yoke_private.live_turns t
    where t.id = v_turn.id and t.fence = v_turn.fence and t.monologue_id = v_turn.monologue_id;
  end loop;
end $$;
