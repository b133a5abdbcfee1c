export const insert = `
  insert into yoke.citations (
    tenant_id, conversation_id, message_id, number, collection, key, title, headings, text, result_message_id
  )
  select tenant_id, forum_id, message_id, 1, 'help', 'hello', 'Hello', '{}', 'hello', message_id from call`;
