create or replace view yoke.model_outages as
select g.model,
  case when g.down_since is not null then 'down' when g.is_rate_limited then 'rate_limited' else 'recovering' end
    as state,
  g.cause, g.down_since,
  greatest(g.closed_until, g.next_call_at, yoke_private.clock()) as next_call_at,
  (select count(*) from yoke_private.gate_waits w where w.gate_id = g.id)::integer as waiting_turns
from yoke_private.gates g
where g.down_since is not null or g.first_pace is not null;

comment on view yoke.model_outages is
  'The models that workers are holding calls back from, with a row for each key. It shows a model whose fall-back is '
  'answering too.';
comment on column yoke.model_outages.state is 'down, rate_limited (after HTTP 429) or recovering (after being down).';
call yoke_private.allow('app', 'yoke.model_outages');
