create or replace function yoke_private.new_message(
  p_tenant_id text, p_conversation_id uuid, p_body jsonb, p_in_monologue boolean,
  p_type text default 'message', p_author uuid default null, p_branch_id uuid default null,
  p_relations jsonb default null, p_source_id uuid default null, p_turn_id uuid default null,
  p_gate text default null, p_trace jsonb default null
) returns yoke_private.new_message
language sql immutable
return row(
  p_tenant_id, p_conversation_id, p_body, p_type, p_author, p_branch_id, p_relations,
  p_source_id, p_turn_id, p_in_monologue, p_gate, p_trace
)::yoke_private.new_message;
