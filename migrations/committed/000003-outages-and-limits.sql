--! Previous: sha1:ba63c6e11f95be7938b292859c6947aa0c228a69
--! Hash: sha1:5435811fd326b0557f9721809410469324b7d6f6
--! Message: Outages and limits

-- yoke-step: change Add converted files
--! Included conversions/tables.sql
-- What a worker made of a blob. It is kept here and not in storage, so that it goes in the commit that erases the blob.
create table yoke_private.conversions (
  tenant_id text not null,
  blob_id uuid not null,
  -- Of the picture or PDF that a model gets. Its bytes are `data` or, if that is null, the blob's own.
  media_type text,
  data bytea,
  text text,
  note text,
  -- False for a note that another try might not give, whose time is therefore never extended.
  is_final boolean not null,
  expires_at timestamptz not null,
  primary key (blob_id, tenant_id),
  foreign key (blob_id, tenant_id) references yoke.blobs on delete cascade,
  check (octet_length(data) <= 1048576 and octet_length(text) <= 1048576)
);
create index conversions_expiry on yoke_private.conversions (expires_at);
--! EndIncluded conversions/tables.sql

-- yoke-step: change Replace functions and views

--! Included conversions/table_rules.sql
-- A row goes with its blob, from which it can be made again. A tenant's rows go last, since blobs are locked first.
call yoke_private.declare_table(
  'yoke_private.conversions', p_position => 910,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'none'
);
--! EndIncluded conversions/table_rules.sql
--! Included conversions/conversion_get.sql
-- Gives a blob's conversion, if it has one. Use keeps it for another 30 days, with at most one write a day.
create or replace function yoke_private.conversion_get(p_tenant_id text, p_blob_id uuid)
returns table (media_type text, data bytea, text text, note text)
language plpgsql as $$
begin
  update yoke_private.conversions c set expires_at = yoke_private.now() + interval '30 days'
  where (c.blob_id, c.tenant_id) = (
    select used.blob_id, used.tenant_id from yoke_private.conversions used
    where used.blob_id = p_blob_id and used.tenant_id = p_tenant_id and used.is_final
      and used.expires_at < yoke_private.now() + interval '29 days'
    for no key update skip locked
  );
  return query select c.media_type, c.data, c.text, c.note from yoke_private.conversions c
    where c.blob_id = p_blob_id and c.tenant_id = p_tenant_id and c.expires_at > yoke_private.now();
end $$;

call yoke_private.pin_plans('yoke_private.conversion_get');
--! EndIncluded conversions/conversion_get.sql
--! Included conversions/conversion_put.sql
-- Stores a conversion, unless another worker's stands, or the blob is gone or being erased.
create or replace function yoke_private.conversion_put(
  p_tenant_id text, p_blob_id uuid, p_is_final boolean,
  p_media_type text default null, p_data bytea default null, p_text text default null, p_note text default null
) returns void
language plpgsql as $$
begin
  insert into yoke_private.conversions as c (tenant_id, blob_id, media_type, data, text, note, is_final, expires_at)
  select b.tenant_id, b.id, p_media_type, p_data, p_text, p_note, p_is_final,
    yoke_private.now() + case when p_is_final then interval '30 days' else interval '1 hour' end
  from yoke.blobs b where b.id = p_blob_id and b.tenant_id = p_tenant_id
  for key share skip locked
  on conflict (blob_id, tenant_id) do update
    set (media_type, data, text, note, is_final, expires_at)
      = (excluded.media_type, excluded.data, excluded.text, excluded.note, excluded.is_final, excluded.expires_at)
    where not c.is_final;
end $$;

call yoke_private.pin_plans('yoke_private.conversion_put');
--! EndIncluded conversions/conversion_put.sql
--! Included conversions/conversions_prune.sql
-- Deletes a batch of the conversions whose time is up.
create or replace function yoke_private.conversions_prune() returns void
language plpgsql as $$
begin
  delete from yoke_private.conversions c where c.ctid = any (array(
    select old.ctid from yoke_private.conversions old where old.expires_at <= yoke_private.now()
    order by old.expires_at limit 1000 for update skip locked
  ));
end $$;
--! EndIncluded conversions/conversions_prune.sql
