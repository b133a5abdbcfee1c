-- The passages that replies cite. A step names them in its trace, and egress stores them with the reply.
-- After: access, explain

--!include citations/tables.sql
--!include citations/table_rules.sql
--!include citations/step_citations.sql
--!include citations/cited_meta.sql
--!include citations/citations_store.sql
--!include citations/citation_list.sql
--!include citations/explain_citations.sql
