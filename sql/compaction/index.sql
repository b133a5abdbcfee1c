-- Replacing a monologue with a summary and its recent turns.
-- After: turns

--!include compaction/changes.sql
--!include compaction/agent_compact.sql
--!include compaction/apply_swap.sql
--!include compaction/monologue_carry.sql
--!include compaction/monologue_summarised.sql
--!include compaction/monologue_swap.sql
--!include compaction/monologues_behind_summary.sql
