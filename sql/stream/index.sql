-- The table of what happened.
-- After: support

--!include stream/tables.sql
--!include stream/table_rules.sql
--!include stream/announce.sql
--!include stream/emit.sql
--!include stream/stream_prune.sql
--!include stream/stream_set_retention.sql
