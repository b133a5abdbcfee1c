-- The earlier monologues from which an erased summary can be written again, oldest first:
-- those since the last one whose own summary is intact.
create or replace function yoke_private.monologues_behind_summary(p_monologue_id uuid) returns setof uuid
language sql stable as $$
  with earlier as (
    select c.id, c.generation, exists (
      select from yoke.messages m
      where m.conversation_id = c.id and m.seq = 1 and m.trace ->> 'note' = 'summary' and m.erased_at is not null
    ) as summary_erased
    from yoke.conversations c
    where c.join_id = (select own.join_id from yoke.conversations own where own.id = p_monologue_id)
      and c.id <> p_monologue_id
  )
  select e.id from earlier e
  where e.generation >= (select max(intact.generation) from earlier intact where not intact.summary_erased)
  order by e.generation
$$;

call yoke_private.pin_plans('yoke_private.monologues_behind_summary');
