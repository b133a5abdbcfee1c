create or replace function yoke_private.blob_storage_id() returns text
language sql stable
return (select s.id from yoke_private.blob_storage s);
