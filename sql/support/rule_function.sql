-- The name of the function that holds a table's statements for an event.
create or replace function yoke_private.rule_function(p_table_name text, p_event text) returns text
language sql stable
return format('yoke_private.%I', p_event || '_' || split_part(p_table_name, '.', 2));
