-- Makes a function of a rule's statements, and returns 'custom'. A rule that is one word has none, and is returned.
-- A function keeps its generic plans, where `execute` would plan anew from each call's arrays.
create or replace function yoke_private.rule_compile(p_table_name text, p_event text, p_rule text) returns text
language plpgsql as $$
declare
  v_function text := yoke_private.rule_function(p_table_name, p_event);
begin
  if p_rule !~ '\s' then
    if to_regproc(v_function) is not null then
      execute format('drop function %s', v_function);
    end if;
    return nullif(p_rule, 'custom');
  end if;
  execute format(
    'create or replace function %s(inout scope yoke_private.removal_scope) language plpgsql as %L',
    v_function, format(E'begin\n%s;\nend', rtrim(p_rule, E'; \n'))
  );
  return 'custom';
end $$;
