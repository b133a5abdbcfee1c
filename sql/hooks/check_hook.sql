create or replace function yoke_private.check_hook(p_agent text, p_kind text) returns void
language plpgsql immutable as $$
begin
  perform yoke_private.check_name('agent', p_agent);
  if p_kind is null or p_kind not in ('prepare', 'review') then
    raise exception 'kind must be prepare or review' using errcode = 'YK400';
  end if;
end $$;
