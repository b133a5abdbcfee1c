-- Files in the form that models take.
-- After: blobs

--!include conversions/tables.sql
--!include conversions/table_rules.sql
--!include conversions/conversion_get.sql
--!include conversions/conversion_put.sql
--!include conversions/conversions_prune.sql
