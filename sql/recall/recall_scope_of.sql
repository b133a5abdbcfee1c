-- Checks a viewer's access, and says what its question may read.
create or replace function yoke_private.recall_scope_of(
  p_tenant_id text, p_viewer_id uuid, p_conversation_id uuid, p_branch_id uuid, p_before_id uuid, p_period tstzrange
) returns yoke_private.recall_scope
language plpgsql stable as $$
declare
  v_named yoke.conversations := yoke_private.check_search(p_tenant_id, p_viewer_id, p_conversation_id, p_branch_id);
  v_scope yoke_private.recall_scope;
  v_forums yoke_private.recall_forum[];
  v_forums_then yoke_private.recall_forum[];
begin
  v_scope.tenant_id := p_tenant_id;
  v_scope.viewer_id := p_viewer_id;
  v_scope.before_id := p_before_id;
  v_scope.period := p_period;

  if v_named.join_id is not null then
    raise exception 'recall covers forums, and % is a monologue: use conversation_search', p_conversation_id
      using errcode = 'YK400';
  elsif v_named.id is not null then
    select array_agg(l.branch_id), array_agg(l.through_seq) into v_scope.branch_ids, v_scope.through_seqs
    from yoke_private.lineage(p_branch_id) l;
    v_forums := array[(
      v_named.id,
      least(
        v_named.last_seq, (select max(s) from unnest(v_scope.through_seqs) s),
        (select m.seq from yoke.messages m where m.id = p_before_id and m.conversation_id = v_named.id)
      ),
      v_named.created_at, v_named.last_message_at
    )::yoke_private.recall_forum];
  elsif not exists (
    select from yoke.participants p
    where p.actor_id = p_viewer_id and p.tenant_id = p_tenant_id and p.left_at is null offset 500
  ) then
    v_forums := yoke_private.recall_forums(p_tenant_id, p_viewer_id, null, 500);
  end if;

  if v_forums is not null then
    select coalesce(array_agg(f.id), '{}'), coalesce(sum(f.last_seq), 0),
      array_agg(yoke_private.search_key(f.id, 0))
        || array_agg(yoke_private.search_key(f.id, -1)) filter (where f.last_seq >= 512)
    into v_scope.forum_ids, v_scope.size, v_scope.keys from unnest(v_forums) f;
  else
    -- It is cheaper to take the tenant's matches and drop those of others. Counting would cost more than the
    -- question, so the scope is taken to be large.
    v_scope.keys := array[hashtextextended(p_tenant_id, 0)];
    v_scope.size := 1000000;
    v_forums := yoke_private.recall_forums(p_tenant_id, p_viewer_id, null, 48);
    if upper(p_period) > 'epoch' then
      v_forums_then := yoke_private.recall_forums(p_tenant_id, p_viewer_id, upper(p_period), 48);
    end if;
  end if;

  v_scope.is_dominant := v_scope.size >= greatest(
    50000, (select c.reltuples / 8 from pg_class c where c.oid = 'yoke.messages'::regclass)
  );
  v_scope.period_forums := array(
    select f from unnest(coalesce(v_forums_then, v_forums)) f
    where f.first_at < upper(p_period) and f.last_at >= lower(p_period) order by f.last_at desc, f.id desc limit 48
  );
  select array_agg(b.key), coalesce(sum(b.size), 0) into v_scope.sample_keys, v_scope.sample_size from (
    select * from yoke_private.recall_blocks(v_forums, null)
    union
    select * from yoke_private.recall_blocks(v_scope.period_forums, upper(p_period))
  ) b;
  return v_scope;
end $$;
