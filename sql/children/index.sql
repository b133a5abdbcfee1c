-- Conversations that belong to another, and are deleted with it.
-- After: conversations

--!include children/child_depth.sql
--!include children/child_insert.sql
--!include children/with_children.sql
--!include children/emit_with_root.sql
--!include children/conversation_create_child.sql
--!include children/conversation_list_children.sql
