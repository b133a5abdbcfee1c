-- What every other folder is declared with.

--!include support/tables.sql
--!include support/allow.sql
--!include support/clock.sql
--!include support/new_id.sql
--!include support/notify.sql
--!include support/pin_plans.sql
--!include support/to_uuid.sql
--!include support/wake.sql
