create or replace view yoke.hooks as
select h.agent, h.kind, h.handler, h.timeout from yoke_private.hooks h;

comment on view yoke.hooks is 'The hooks that hook_define has bound.';
comment on column yoke.hooks.agent is 'An agent''s name, in every tenant, or * for all agents.';
call yoke_private.allow('app', 'yoke.hooks');
