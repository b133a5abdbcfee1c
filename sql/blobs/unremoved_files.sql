create or replace view yoke.unremoved_files as
select count(*)::integer as files, min(t.trashed_at) as since, case t.outcome
  when 'elsewhere' then 'The worker''s blob storage is not the server''s, so they wait for a worker that has it.'
  else 'Storage refused to remove them, or is down. Workers try again each minute.'
end as cause
from yoke_private.blob_trash t where t.outcome in ('elsewhere', 'failed')
group by t.outcome;

comment on view yoke.unremoved_files is 'Erased files whose bytes a worker has tried and failed to remove, by cause.';
call yoke_private.allow('app', 'yoke.unremoved_files');
