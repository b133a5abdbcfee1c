-- Staff: the tenant's own people in a conversation, as against those whom it serves.
-- After: conversations

--!include staff/tables.sql
--!include staff/table_rules.sql
--!include staff/conversation_add_staff.sql
--!include staff/forum_people.sql
