-- The transfers whose step has no other call open, and those whose call is over, as after a cancellation.
-- `limit 1` makes the few transfers drive the query.
create or replace view yoke_private.due_transfers as
select q.* from yoke_private.transfers q,
  lateral (select c.status from yoke_private.tool_calls c where c.id = q.call_id limit 1) c
where c.status = 'done'
  or (select t.status = 'waiting' and t.open_calls = 1 from yoke_private.live_turns t where t.id = q.turn_id);
