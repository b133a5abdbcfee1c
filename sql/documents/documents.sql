create or replace view yoke.documents as
select d.id, d.tenant_id, d.collection, d.key, d.title, d.url, d.size_bytes, d.created_at, d.updated_at
from yoke_private.documents d;

comment on view yoke.documents is 'The articles that document_put has stored. Their text is in yoke.passages.';
comment on column yoke.documents.updated_at is 'When its title, body or url last changed.';
call yoke_private.allow('app', 'yoke.documents');
