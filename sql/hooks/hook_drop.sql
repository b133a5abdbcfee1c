create or replace function yoke.hook_drop(agent text, kind text) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.check_hook(agent, kind);
  delete from yoke_private.hooks h where h.agent = hook_drop.agent and h.kind = hook_drop.kind;
$$;

comment on function yoke.hook_drop is 'Unbinds a hook, if there is one. Replies that it has held stay held.';
call yoke_private.allow('owner', 'yoke.hook_drop');
