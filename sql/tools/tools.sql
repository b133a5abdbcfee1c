create or replace view yoke.tools as
select t.name, t.description, t.input_schema, t.handler, t.approval, t.timeout, t.approval_timeout
from yoke_private.tools t;

comment on view yoke.tools is 'The tools that tool_define has registered. One without a handler is external.';
call yoke_private.allow('app', 'yoke.tools');
