-- Every join of a forum, which must be the tenant's.
create or replace function yoke_private.forum_joins(p_tenant_id text, p_forum_id uuid) returns uuid[]
language plpgsql stable as $$
begin
  perform yoke_private.find_conversation(p_tenant_id, p_forum_id);
  return array(select j.id from yoke_private.joins j where j.forum_id = p_forum_id);
end $$;
