-- These messages and all that repeat them: originals, copies, edits, mirrors, and the summaries written after a copy.
create or replace function yoke_private.erasure_reach(p_message_ids uuid[]) returns uuid[]
language plpgsql stable as $$
declare
  v_ids uuid[];
begin
  with recursive reached (id) as (
    select unnest(p_message_ids)
    union
    select linked.id from reached r, lateral (
      select m.source_message_id from yoke.messages m where m.id = r.id and m.source_message_id is not null
      union all
      select m.id from yoke.messages m where m.source_message_id = r.id
      union all
      select l.message_id from yoke.message_relations l
      where l.target_message_id = r.id and l.relation_type in ('edit', 'mirror')
      union all
      -- The firing of a follow-up repeats the input of the call that scheduled it.
      select m.id from yoke_private.tool_calls c
        join yoke_private.follow_ups f on f.call_id = c.id
        join yoke.conversations monologue on monologue.join_id = f.join_id
        join yoke.messages m on m.conversation_id = monologue.id and m.trace ->> 'scheduleId' = f.call_id::text
      where c.message_id = r.id
      union all
      -- Each summary is written from the one before, so one step at a time reaches them all.
      select (
        select s.id from yoke.messages s where s.seq = 1 and s.conversation_id = (
          select later.id from yoke.conversations later
          where later.join_id = c.join_id and later.generation = c.generation + 1
        )
      )
      from yoke.conversations c where c.id = (
        select m.conversation_id from yoke.messages m where m.id = r.id and m.in_monologue
      )
    ) linked (id)
    where linked.id is not null
  )
  select array_agg(r.id) into v_ids from reached r;
  return v_ids;
end $$;
