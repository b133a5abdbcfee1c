create or replace function yoke.limit_admit(requests jsonb)
returns table (
  item integer, tenant_id text, key_id uuid, actor_id uuid, expires_at timestamptz, body_bytes integer, stream_id uuid,
  refusal text, retry_after_seconds integer
)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_hashes bytea[] := array(
    select decode(r ->> 'hash', 'hex')
    from jsonb_array_elements(yoke_private.check_type('requests', requests, 'array')) r
  );
  v_rate text;
  v_is_stream boolean;
  v_wait interval;
begin
  -- In the order of the actors' locks, so that two servers cannot deadlock.
  for item, tenant_id, key_id, actor_id, expires_at in
    select * from yoke.key_authenticate(v_hashes) c order by uuid_hash(c.actor_id), c.item
  loop
    v_rate := requests -> item ->> 'rate';
    v_is_stream := requests -> item @> '{"isStream": true}';
    body_bytes := null;
    stream_id := null;
    refusal := null;
    v_wait := null;
    if actor_id is not null and requests -> item @> '{"hasBody": true}' then
      body_bytes := yoke_private.limit_value(tenant_id, 'body_bytes');
    end if;

    if actor_id is null or (v_rate is null and not v_is_stream) then
      null;
    elsif not yoke_private.limit_lock(actor_id) then
      refusal := 'another server is still counting this actor''s requests';
      v_wait := '1 second';
    elsif v_is_stream and not yoke_private.limit_has_stream_left(tenant_id, actor_id) then
      refusal := format('an actor may have %s streams open', yoke_private.limit_value(tenant_id, 'streams'));
      v_wait := '5 seconds';
    else
      v_wait := case when v_rate is not null then yoke_private.limit_spend(tenant_id, actor_id, v_rate) end;
      if v_wait is not null then
        refusal := format('an actor may make %s %s a minute', yoke_private.limit_value(tenant_id, v_rate), v_rate);
      elsif v_is_stream then
        insert into yoke_private.limit_streams as s (tenant_id, actor_id) values (tenant_id, actor_id)
        returning s.id into stream_id;
      end if;
    end if;
    retry_after_seconds := ceil(extract(epoch from v_wait));
    return next;
  end loop;
end $$;

comment on function yoke.limit_admit is
  'Like key_authenticate, and counts each token''s request against its actor''s limits. '
  'requests is [{hash, rate, isStream, hasBody}], where hash is in hexadecimal and rate names a limit. '
  'One with a refusal was not counted. Give each stream_id to limit_track_streams.';
call yoke_private.allow('app', 'yoke.limit_admit');
call yoke_private.pin_plans('yoke.limit_admit');
