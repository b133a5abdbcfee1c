-- The values with which the turns of agents that have an `output` end.
-- After: tools

--!include outputs/table_rules.sql
--!include outputs/start_output.sql
