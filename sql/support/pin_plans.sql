-- Queue tables swing between empty and large, and a plan cached while one was empty would scan it for ever.
-- An entry point that is pinned, and all that it calls, plans once and reads by index whatever the statistics say.
create or replace procedure yoke_private.pin_plans(p_function regproc)
language plpgsql as $$
begin
  execute format(
    'alter function %s set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
     set enable_hashjoin = off set enable_mergejoin = off set enable_memoize = off set jit = off',
    p_function::oid::regprocedure
  );
end $$;
