create or replace function yoke.hook_define(agent text, kind text, handler regproc, timeout interval default null)
returns setof yoke.hooks rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_hook(agent, kind);
  if handler is null then
    raise exception 'handler is required' using errcode = 'YK400';
  elsif timeout not between '1 millisecond' and '24 days' then
    raise exception 'timeout must be longer than zero, and at most 24 days' using errcode = 'YK400';
  end if;
  insert into yoke_private.hooks (agent, kind, handler, timeout)
  values (agent, kind, yoke_private.check_handler(handler, '{context}'), timeout)
  on conflict on constraint hooks_pkey do update set handler = excluded.handler, timeout = excluded.timeout;
  return query select * from yoke.hooks h where h.agent = agent and h.kind = kind;
end $$;

comment on function yoke.hook_define is
  'Binds a SECURITY DEFINER function of (context jsonb) as the prepare or review hook of the agents of this name, '
  'or of all with *. It replaces the one that was bound. A review also applies to the steps that are under way.';
call yoke_private.allow('owner', 'yoke.hook_define');
