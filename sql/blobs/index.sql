-- What is known about files.
-- After: messages

--!include blobs/tables.sql
--!include blobs/can_see_blob.sql
--!include blobs/blob_get.sql
--!include blobs/blob_path.sql
--!include blobs/blob_register.sql
--!include blobs/blob_trash_follow.sql
--!include blobs/blobs_release.sql
