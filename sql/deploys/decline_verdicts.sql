-- What is to be done about each declined turn, if anything.
create or replace view yoke_private.decline_verdicts as
select d.turn_id, t.monologue_id, d.cause, d.notice, case
  -- It may be declined once more, and then adds to this row.
  when t.fence = d.fence + 1 then null
  when t.fence is distinct from d.fence then 'forget'
  when exists (select from yoke_private.tools supplied where supplied.name = any (d.tools)) or d.agent_version <> (
    select i.version from yoke_private.join_by_id(d.join_id) j join yoke.actor_instances i on i.actor_id = j.actor_id
  ) then 'forget'
  -- With no worker at all, or with one that has yet to try, the turn waits without limit.
  when fleet.profiles is null or not fleet.profiles <@ d.profiles then
    case when d.unknown_since is not null then 'offer' end
  when d.defers then 'forget'
  when d.unknown_since is null then 'park'
  when greatest(d.unknown_since, fleet.up_since) <= yoke_private.now() - interval '15 minutes' then 'fail'
end as verdict
from yoke_private.declined_turns d
left join yoke_private.live_turn_by_id(d.turn_id) t on true
cross join lateral (
  select array_agg(distinct w.profile) as profiles, min(w.started_at) as up_since from yoke_private.workers w
  where coalesce(w.only_tenant_id, d.tenant_id) = d.tenant_id
) fleet;
