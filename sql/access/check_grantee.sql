-- Returns the role's name, quoted.
create or replace function yoke_private.check_grantee(p_role text) returns text
language plpgsql stable as $$
begin
  if not exists (select from pg_roles r where r.rolname = p_role) then
    raise exception 'role % does not exist: create it first', quote_nullable(p_role) using errcode = 'YK404';
  end if;
  if p_role = current_user then
    raise exception 'role % owns Yoke, and so has every privilege', p_role using errcode = 'YK400';
  end if;
  return quote_ident(p_role);
end $$;
