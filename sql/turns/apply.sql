-- Finds a kind's function by its name, so that adding a kind edits no list.
create or replace function yoke_private.apply(p_kind text, p_items jsonb) returns void
language plpgsql strict as $$
begin
  execute format('select yoke_private.%I($1)', 'apply_' || p_kind) using p_items;
end $$;
