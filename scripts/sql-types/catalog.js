// Reads the types and functions of Yoke's schemas from PostgreSQL's catalogue.
const typesSql = `
  select t.oid::int8, n.nspname as schema, t.typname as name, t.typtype as kind, c.relkind as relation,
    t.typbasetype::int8 as base, case when t.typcategory = 'A' then t.typelem::int8 end as element,
    array(select e.enumlabel::text from pg_enum e where e.enumtypid = t.oid order by e.enumsortorder) as labels,
    (
      select json_agg(json_build_object('name', attname, 'type', atttypid, 'notNull', attnotnull) order by attnum)
      from pg_attribute where attrelid = t.typrelid and attnum > 0 and not attisdropped
    ) as columns
  from pg_type t join pg_namespace n on n.oid = t.typnamespace left join pg_class c on c.oid = t.typrelid
  order by n.nspname, t.typname`;

const functionsSql = `
  select n.nspname as schema, p.proname as name, p.proretset as "isSet", p.prorettype::int8 as returns,
    p.pronargdefaults as defaults,
    (
      select coalesce(json_agg(json_build_object('name', name, 'type', type, 'mode', coalesce(mode, 'i'))
        order by position), '[]')
      from unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames, p.proargmodes)
        with ordinality a (type, name, mode, position)
    ) as parameters
  from pg_proc p join pg_namespace n on n.oid = p.pronamespace
  where n.nspname in ('yoke', 'yoke_private') and p.prokind = 'f'
  order by n.nspname, p.proname`;

/** Both lists are sorted. Each mention of a type is that type's entry, and a domain is replaced by its base. */
export async function readCatalog(db) {
  const [types, functions] = [await db.query(typesSql), await db.query(functionsSql)];
  const byOid = new Map(types.map((type) => [type.oid, type]));
  const typeOf = (oid) => (byOid.get(oid)?.kind === "d" ? typeOf(byOid.get(oid).base) : byOid.get(oid));
  for (const entry of [...types, ...functions]) {
    entry.fullName = `${entry.schema}.${entry.name}`;
    for (const field of entry.columns ?? entry.parameters ?? []) field.type = typeOf(field.type);
  }
  for (const type of types) type.element = typeOf(type.element);
  for (const entry of functions) entry.returns = typeOf(entry.returns);
  return { types, functions };
}
