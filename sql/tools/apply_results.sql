-- Stores the results of calls that a worker ran.
create or replace function yoke_private.apply_results(p_changes jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.calls_finish(jsonb_path_query_array(p_changes, 'strict $[*].results[*]'));
end $$;
