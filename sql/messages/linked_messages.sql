create or replace view yoke.linked_messages as
select m.*, (
  select coalesce(jsonb_agg(
    jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id) order by r.id
  ), '[]')
  from yoke.message_relations r where r.message_id = m.id
) as relations
from yoke.messages m;

comment on view yoke.linked_messages is 'Each message, with the relations that it was posted with.';
call yoke_private.allow('app', 'yoke.linked_messages');
