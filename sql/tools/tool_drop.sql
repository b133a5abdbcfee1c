create or replace function yoke.tool_drop(name text, tenant_id text default null) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update yoke_private.settings set tools_version = tools_version + 1 where singleton;
  delete from yoke_private.tools t
  where t.name = tool_drop.name and t.tenant_id is not distinct from tool_drop.tenant_id;
$$;

comment on function yoke.tool_drop is
  'Removes a tool that tool_define registered: this tenant''s, or else the global one. '
  'Turns of agents that still list it fail.';
call yoke_private.allow('owner', 'yoke.tool_drop');
