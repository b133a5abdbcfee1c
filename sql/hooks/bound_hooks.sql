-- Every hook that the database knows of. A review in a running worker's config file has the handler `file`.
-- The hot path asks only whether this view is empty.
create or replace view yoke_private.bound_hooks as
select h.agent, h.kind, h.handler, h.timeout, null as only_tenant_id from yoke_private.hooks h
union all
select unnest(w.reviewed_agents), 'review', 'file', null, w.only_tenant_id
from yoke_private.workers w where w.reviewed_agents <> '{}';
