alter table yoke.memories enable row level security;
create policy visible on yoke.memories for select using (
  (select has_function_privilege('yoke_private.app_level()'::regprocedure, 'execute')
     and current_setting('yoke.level', true) is distinct from 'member')
  or (actor_id = (select yoke_private.member_self()) and written_by <> 'app')
);
call yoke_private.allow('member', 'yoke.memories');
