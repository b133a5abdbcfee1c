-- Waits for a reply's monologue, and returns the reply if it is then still held. So only one decision succeeds.
create or replace function yoke_private.lock_reply(p_tenant_id text, p_reply_id uuid) returns yoke_private.reviews
language plpgsql as $$
declare
  v_reply yoke_private.reviews;
begin
  perform yoke_private.lock_monologue(r.join_id)
  from yoke_private.reviews r where r.id = p_reply_id and r.tenant_id = p_tenant_id;
  select * into v_reply from yoke_private.reviews r
  where r.id = p_reply_id and r.tenant_id = p_tenant_id and r.verdict = 'hold' for no key update;
  if not found then
    raise exception 'held reply % was not found', p_reply_id using errcode = 'YK404';
  elsif v_reply.due_at is null or v_reply.due_at <= yoke_private.clock() then
    raise exception 'reply % is already %', p_reply_id,
      coalesce(replace(v_reply.outcome, 'edited', 'released'), 'expired')
      using errcode = 'YK409';
  end if;
  return v_reply;
end $$;
