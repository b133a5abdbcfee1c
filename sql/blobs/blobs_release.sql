-- Deletes those of these blobs that no message uses any more. The lock waits out a post that is about to use one.
create or replace function yoke_private.blobs_release(p_blob_ids uuid[]) returns void
language sql as $$
  select from yoke.blobs b where b.id = any (p_blob_ids) order by b.id for update;
  delete from yoke.blobs b
  where b.id = any (p_blob_ids) and not exists (select from yoke_private.blob_uses u where u.blob_id = b.id);
$$;
