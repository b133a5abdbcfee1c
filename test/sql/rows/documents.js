export const insert = "select yoke.document_put(tenant_id, 'help', 'other', 'Other', 'Some text') from call";
