create or replace view yoke.held_replies as
select r.id, r.tenant_id, coalesce(j.root_id, j.forum_id) as conversation_id,
  coalesce(m.trace ->> 'sentText', m.trace ->> 'citedText', yoke_private.body_text(m.body), '') as text, r.reason,
  (
    select coalesce(jsonb_agg(jsonb_build_object(
      'name', p.part -> 'name', 'input', coalesce(p.part -> 'checkedInput', p.part -> 'input')
    ) order by p.position), '[]')
    from jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
    where p.part ->> 'type' = 'tool_call'
  ) as calls,
  j.branch_id, j.actor_id, r.turn_id, r.message_id, r.created_at, r.due_at as expires_at,
  (select t.requester_actor_id from yoke_private.live_turns t where t.id = r.turn_id) as requester_actor_id,
  case when j.root_id is not null then j.forum_id end as child_conversation_id
from yoke_private.reviews r,
  -- Each `limit 1` makes a join one lookup by key.
  lateral (
    select j.forum_id, j.root_id, j.branch_id, j.actor_id from yoke_private.joins j where j.id = r.join_id limit 1
  ) j,
  lateral (select * from yoke.messages m where m.id = r.message_id limit 1) m
where r.due_at is not null;

comment on view yoke.held_replies is 'The replies that wait for reply_release or reply_discard.';
comment on column yoke.held_replies.conversation_id is 'The forum, also for a reply in one of its children.';
comment on column yoke.held_replies.child_conversation_id is 'The child in which the reply was written, if any.';
comment on column yoke.held_replies.text is 'As the reviews left it. Empty if the step has only calls.';
comment on column yoke.held_replies.calls is 'The step''s calls, each {name, input}. They run only after a release.';
comment on column yoke.held_replies.message_id is 'The step, in the monologue.';
call yoke_private.allow('app', 'yoke.held_replies');
