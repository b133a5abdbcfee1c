-- Decides what a post made straight to a monologue means to its agent.
create or replace function yoke_private.gate_monologue_post(
  p_new yoke_private.new_message, p_join_id uuid, p_author_actor_id uuid
)
returns yoke_private.new_message
language plpgsql stable as $$
declare
  v_join yoke_private.joins;
  v_author yoke.actors;
begin
  select * into v_join from yoke_private.joins j where j.id = p_join_id;
  if v_join.monologue_id <> p_new.conversation_id then
    raise exception 'monologue % has been compacted: post to % instead', p_new.conversation_id, v_join.monologue_id
      using errcode = 'YK409';
  end if;
  if p_author_actor_id = v_join.actor_id then
    return p_new;
  end if;
  select * into v_author from yoke.actors a where a.id = p_author_actor_id;
  p_new.trace := jsonb_strip_nulls(yoke_private.speaker(v_author) || jsonb_build_object('actorId', v_author.id));
  p_new.gate := case
    when p_new.body #> '{meta,guardianInject}' = 'true' then 'guidance'
    when p_new.type <> 'message' or yoke_private.portable_parts(p_new.body, true) is null then 'context'
    when v_join.state <> 'active' then v_join.state
    else 'answer'
  end;
  if p_new.gate = 'answer' then
    p_new.trace := p_new.trace || yoke_private.direct_input_trace(v_join.actor_id);
  end if;
  return p_new;
end $$;
