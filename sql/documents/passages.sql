create or replace view yoke.passages as
select p.id, p.tenant_id, p.document_id, d.collection, d.key, d.title, d.url, p.ordinal, p.headings, p.text
from yoke_private.passages p join yoke_private.documents d on d.id = p.document_id and d.tenant_id = p.tenant_id;

comment on view yoke.passages is 'The pieces into which documents are split, and which a search finds.';
comment on column yoke.passages.id is 'Stays the same for as long as its title, headings and text do.';
comment on column yoke.passages.ordinal is 'Its place in its document, from 1.';
comment on column yoke.passages.headings is 'The headings above it, outermost first.';
call yoke_private.allow('app', 'yoke.passages');
