-- One tenant's rows of a stage, found without passing over any other's.
create or replace function yoke_private.outbox_of(p_stage text, p_tenant_id text) returns setof yoke_private.outbox
language sql stable as $$
  select * from yoke_private.outbox o where o.stage collate "C" = p_stage and o.tenant_id || '' = p_tenant_id
$$;
