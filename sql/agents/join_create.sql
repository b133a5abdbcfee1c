-- Joins an agent's stint to one timeline of its forum, with an empty monologue.
create or replace function yoke_private.join_create(p_stint yoke.participants, p_branch_id uuid, p_state text)
returns yoke_private.joins
language plpgsql as $$
declare
  v_join yoke_private.joins;
begin
  v_join.id := yoke_private.new_id();
  v_join.tenant_id := p_stint.tenant_id;
  v_join.forum_id := p_stint.conversation_id;
  v_join.branch_id := p_branch_id;
  v_join.actor_id := p_stint.actor_id;
  v_join.forum_participant_id := p_stint.id;
  v_join.state := p_state;
  v_join.root_id := (select c.root_id from yoke_private.child_by_id(v_join.forum_id) c);
  v_join := yoke_private.monologue_open(v_join);
  insert into yoke_private.joins select (v_join).*;
  return v_join;
end $$;
