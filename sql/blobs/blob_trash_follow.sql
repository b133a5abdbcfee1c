-- Keeps the trash true to yoke.blobs. A key that is registered again leaves the trash, or waits until its old bytes are
-- gone.
create or replace function yoke_private.blob_trash_follow() returns trigger
language plpgsql as $$
begin
  if tg_op = 'INSERT' then
    delete from yoke_private.blob_trash t where t.path = yoke.blob_path(new.tenant_id, new.storage_key);
  else
    insert into yoke_private.blob_trash (path)
    values (yoke.blob_path(old.tenant_id, old.storage_key)) on conflict do nothing;
    perform yoke_private.wake('trash');
  end if;
  return null;
end $$;

create or replace trigger blob_trash_follow after insert or delete on yoke.blobs
for each row execute function yoke_private.blob_trash_follow();
