do $$
declare
  v_table text;
  v_member_sees text;
begin
  for v_table, v_member_sees in values
    ('conversations', 'id in (select yoke_private.member_conversations())'),
    ('participants', 'conversation_id in (select yoke_private.member_conversations())'),
    ('branches', 'conversation_id in (select yoke_private.member_conversations())'),
    ('messages', 'conversation_id in (select yoke_private.member_conversations())'),
    ('message_relations', 'exists (select from yoke.messages m where m.id = message_id)'),
    ('actors', 'exists (select from yoke.participants p where p.actor_id = actors.id)'),
    ('blobs', 'yoke_private.member_sees_blob(id)')
  loop
    execute format('alter table yoke.%I enable row level security', v_table);
    execute format(
      $policy$create policy visible on yoke.%I for select using (
        (select has_function_privilege('yoke_private.app_level()'::regprocedure, 'execute')
           and current_setting('yoke.level', true) is distinct from 'member')
        or %s
      )$policy$,
      v_table, v_member_sees
    );
    call yoke_private.allow('member', 'yoke.' || v_table);
  end loop;
end $$;

call yoke_private.allow('app', 'yoke.actor_instances', 'yoke.stream', 'yoke.migrations');
