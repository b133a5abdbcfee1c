-- A call of `forget`. False if there was no memory with this key.
create or replace function yoke_private.memory_forget(p_call_id uuid, p_key text) returns boolean
language sql as $$
  select yoke_private.memory_remove(p.tenant_id, p.person_id, p_key, 'agent') from yoke_private.call_person(p_call_id) p
$$;

call yoke_private.pin_plans('yoke_private.memory_forget');
