-- Leaves a role with exactly the privileges of a level, or with none for a null level.
create or replace function yoke_private.access_apply(p_grantee text, p_level text) returns void
language plpgsql as $$
declare
  v_object record;
begin
  execute format('revoke all on schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all routines in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all tables in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all sequences in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  if p_level is null then
    return;
  end if;
  execute format('grant usage on schema yoke to %s', p_grantee);
  for v_object in select * from yoke_private.access_objects o where o.level in ('member', p_level) loop
    execute format('grant %s on %s to %s', v_object.privilege, v_object.target, p_grantee);
  end loop;
  if p_level = 'app' then
    execute format(
      'grant references on yoke.actors, yoke.conversations, yoke.participants, yoke.messages, yoke.blobs to %s',
      p_grantee
    );
  end if;
end $$;
