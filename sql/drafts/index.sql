-- The text of steps that are still being written, and what live streams poll.
-- After: turns

--!include drafts/tables.sql
--!include drafts/table_rules.sql
--!include drafts/conversation_poll_activity.sql
--!include drafts/draft_read.sql
--!include drafts/drafts_prune.sql
--!include drafts/drafts_write.sql
--!include drafts/forums_watch.sql
