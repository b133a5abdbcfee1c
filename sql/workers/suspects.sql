create or replace view yoke.suspects as
select t.id as turn_id, t.tenant_id, t.status, t.worker_id, t.crashes as deaths, t.charges,
  t.crashes > 1 and t.company <= 1 as is_apart
from yoke_private.live_turns t
where t.crashes > 0;

comment on view yoke.suspects is 'The turns whose worker has died, and that have stored nothing since.';
comment on column yoke.suspects.worker_id is 'The worker that is running the turn now, if any.';
comment on column yoke.suspects.charges is 'The deaths that it is blamed for. At three it fails.';
comment on column yoke.suspects.is_apart is
  'It runs apart from other suspects, and is charged if its worker dies with no other there.';
call yoke_private.allow('app', 'yoke.suspects');
