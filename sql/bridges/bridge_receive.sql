create or replace function yoke.bridge_receive(tenant_id text, bridge text, event jsonb) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_kind text := yoke_private.check_object('event', event) ->> 'kind';
  v_scope text := jsonb_build_array(
    yoke_private.check_name('tenant_id', tenant_id), yoke_private.check_name('bridge', bridge)
  );
  v_fields text[] := case v_kind
    when 'message' then '{id,thread,user}' when 'reaction' then '{id,user,name}'
    when 'edit' then '{id}' when 'deletion' then '{id}'
  end;
  v_waiting jsonb;
begin
  -- Checked in full now: an event that is held must not fail the one that releases it.
  if v_fields is null then
    raise exception 'event.kind must be message, edit, deletion or reaction' using errcode = 'YK400';
  end if;
  perform yoke_private.name_field('event', event, field) from unnest(v_fields) field;
  perform yoke_private.check_type('event.at', event -> 'at', 'number');
  if v_kind in ('message', 'edit') then
    perform yoke_private.normalise_body(jsonb_build_object('parts', event -> 'parts'));
  end if;

  -- There may be no row to lock yet, and an event must not be held just as the one that it waits for goes by.
  if v_kind = 'message' then
    perform pg_advisory_xact_lock(hashtextextended(v_scope || (event ->> 'thread'), 1));
  end if;
  perform pg_advisory_xact_lock(hashtextextended(v_scope || (event ->> 'id'), 2));

  if v_kind <> 'message' then
    perform yoke_private.bridge_take_change(tenant_id, bridge, event);
    return;
  end if;
  foreach v_waiting in array yoke_private.bridge_take_message(tenant_id, bridge, event) loop
    perform yoke.bridge_receive(tenant_id, bridge, v_waiting);
  end loop;
end $$;

comment on function yoke.bridge_receive is
  'Takes a chat platform''s message, edit, deletion or reaction into the forum of its thread. '
  'Events may repeat, and may come out of order.';
call yoke_private.allow('app', 'yoke.bridge_receive');
call yoke_private.pin_plans('yoke.bridge_receive');
