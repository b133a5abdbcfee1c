-- Waits for the join's current monologue, which a compaction may replace meanwhile.
create or replace function yoke_private.lock_monologue(p_join_id uuid) returns yoke_private.joins
language plpgsql as $$
declare
  v_join yoke_private.joins;
  v_locked uuid;
begin
  loop
    select * into v_join from yoke_private.joins j where j.id = p_join_id;
    exit when not found or v_join.monologue_id = v_locked;
    select c.id into v_locked from yoke.conversations c where c.id = v_join.monologue_id for no key update;
  end loop;
  return v_join;
end $$;
