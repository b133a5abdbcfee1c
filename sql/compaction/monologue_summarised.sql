-- The next page of what a compacted monologue gave to its successor's summary.
create or replace function yoke_private.monologue_summarised(p_monologue_id uuid, p_actor_id uuid, p_after_seq integer)
returns json
language sql stable as $$
  select yoke_private.monologue_page(c.id, p_actor_id, p_after_seq, c.last_seq, p_summarised => true)
  from yoke.conversations c where c.id = p_monologue_id
$$;

call yoke_private.pin_plans('yoke_private.monologue_summarised');
