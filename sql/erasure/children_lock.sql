-- Locks the children that these locked conversations have got since they were listed, and returns them all.
create or replace function yoke_private.children_lock(p_locked uuid[]) returns uuid[]
language plpgsql as $$
declare
  v_new uuid[];
begin
  loop
    v_new := array(select unnest(yoke_private.with_children(p_locked)) except select unnest(p_locked));
    exit when v_new = '{}';
    perform yoke_private.forums_lock(v_new, null);
    p_locked := p_locked || v_new;
  end loop;
  return p_locked;
end $$;
