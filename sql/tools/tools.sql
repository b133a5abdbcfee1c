create or replace view yoke.tools as
select t.name, t.description, t.input_schema, t.handler, t.approval, t.timeout, t.approval_timeout,
  t.tenant_id, t.label, t.approver
from yoke_private.tools t;

comment on view yoke.tools is 'The tools that tool_define has registered. One without a handler is external.';
comment on column yoke.tools.tenant_id is 'The one tenant whose agents can list it. Null for a global tool.';
call yoke_private.allow('app', 'yoke.tools');
