-- `limit 1` makes it one lookup of an actor for each stint, whatever the statistics say.
create or replace view yoke.roster as
select p.*, a.metadata ->> 'name' as name, a.is_agent
from yoke.participants p, lateral (select * from yoke.actors a where a.id = p.actor_id limit 1) a;

comment on view yoke.roster is 'Each stint, with its actor''s display name.';
call yoke_private.allow('app', 'yoke.roster');
