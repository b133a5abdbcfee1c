-- What agent_create demands of a stored config.
-- After: tools, workers

--!include configs/config_schema.sql
--!include configs/setting_wanted.sql
--!include configs/setting_fault.sql
--!include configs/check_config.sql
