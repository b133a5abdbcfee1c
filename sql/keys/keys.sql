create or replace view yoke.keys as
select k.id, k.tenant_id, k.name, k.hint, k.created_at, k.revoked_at from yoke_private.api_keys k;

comment on view yoke.keys is 'The keys of the HTTP API. A key itself is shown once, by key_create, and never stored.';
comment on column yoke.keys.hint is 'How the key begins.';
call yoke_private.allow('app', 'yoke.keys');
