import type pg from "pg";

/** A table, view, index, column, function, type, constraint, default, rule, trigger or policy. */
export interface CatalogObject {
  /** Its row in pg_depend's terms. It lasts through a rename or a `create or replace`. */
  address: string;
  /** Its kind and full name, which are the same in every database. */
  key: string;
  /** Two objects with the same claim cannot both exist, or would make a name ambiguous. */
  claim: string | null;
  /** The table or view that it is, or is part of. */
  relation: string | null;
  /** A column's type. */
  shape: string | null;
  /** Changes when the object is altered. */
  version: string | null;
}

// It reads only catalogs, so it locks none of the objects. A constraint has no version, because validating one takes
// long and needs no strong lock.
const OBJECTS = `
  with spaces as (
    select oid, nspname from pg_namespace where nspname in ($1::text, $1 || '_private', $1 || '_worker')
  ), relations as (
    select c.oid, c.ctid, c.relkind, format('%I.%I', s.nspname, c.relname) as name
    from pg_class c join spaces s on s.oid = c.relnamespace
  ), objects (class, oid, part, claim, relation, shape, version) as (
    select 'pg_class'::regclass, r.oid, 0, r.name, coalesce(i.indrelid, r.oid), null, r.ctid
    from relations r left join pg_index i on i.indexrelid = r.oid
    union all
    select 'pg_class', r.oid, a.attnum, format('%s.%I', r.name, a.attname), r.oid,
      concat_ws(' ', a.atttypid, a.atttypmod, a.attcollation), a.ctid
    from relations r join pg_attribute a on a.attrelid = r.oid
    where r.relkind <> 'i' and a.attnum > 0 and not a.attisdropped
    union all
    select 'pg_proc', p.oid, 0, format('%I.%I()', s.nspname, p.proname), null, null, p.ctid
    from pg_proc p join spaces s on s.oid = p.pronamespace
    union all
    select 'pg_type', t.oid, 0,
      case when t.typrelid = 0 and t.typelem = 0 then format('%I.%I', s.nspname, t.typname) end, null, null, null
    from pg_type t join spaces s on s.oid = t.typnamespace
    union all
    select 'pg_constraint', c.oid, 0, '', c.conrelid, null, null
    from pg_constraint c join spaces s on s.oid = c.connamespace
    union all
    select 'pg_attrdef', d.oid, 0, null, r.oid, null, d.ctid from pg_attrdef d join relations r on r.oid = d.adrelid
    union all
    select 'pg_rewrite', w.oid, 0, null, r.oid, null, w.ctid from pg_rewrite w join relations r on r.oid = w.ev_class
    union all
    select 'pg_trigger', g.oid, 0, '', r.oid, null, g.ctid from pg_trigger g join relations r on r.oid = g.tgrelid
    union all
    select 'pg_policy', p.oid, 0, '', r.oid, null, p.ctid from pg_policy p join relations r on r.oid = p.polrelid
  )
  select concat_ws('/', o.class::oid, o.oid, o.part) as address, k.key,
    case o.claim when '' then k.key else o.claim end as claim, r.name as relation, o.shape, o.version::text
  from objects o
  cross join lateral (select type || ' ' || identity as key from pg_identify_object(o.class, o.oid, o.part)) k
  left join relations r on r.oid = o.relation and r.relkind in ('r', 'v')`;

/** Everything in `schema`, and in its two companions that end in _private and _worker. */
export async function listObjects(client: pg.Client, schema: string): Promise<CatalogObject[]> {
  return (await client.query<CatalogObject>(OBJECTS, [schema])).rows;
}

export interface Dependent {
  key: string;
  /** The address of what it depends on. */
  needs: string;
}

// A view depends on things through its rule. PostgreSQL 18 lists NOT NULL as a constraint, under a name of its own.
const DEPENDENTS = `
  select o.type || ' ' || o.identity as key, concat_ws('/', d.refclassid, d.refobjid, d.refobjsubid) as needs
  from pg_depend d
  left join pg_rewrite w on d.classid = 'pg_rewrite'::regclass and w.oid = d.objid and w.rulename = '_RETURN'
  left join pg_constraint c on d.classid = 'pg_constraint'::regclass and c.oid = d.objid
  cross join lateral pg_identify_object(
    case when w.oid is null then d.classid else 'pg_class'::regclass end, coalesce(w.ev_class, d.objid), d.objsubid
  ) o
  where concat_ws('/', d.refclassid, d.refobjid, d.refobjsubid) = any ($1)
    and d.deptype in ('n', 'a') and c.contype is distinct from 'n'
  order by key, d.refobjsubid`;

/** What would be dropped with the objects at these addresses, or would forbid dropping them. */
export async function listDependents(client: pg.Client, addresses: string[]): Promise<Dependent[]> {
  return (await client.query<Dependent>(DEPENDENTS, [addresses])).rows;
}

const FIXED_RETURNS = `
  select o.type || ' ' || o.identity as key, v.name as view
  from (select distinct unnest($1::text[])) v (name)
  join pg_proc p on p.prorettype = to_regtype(v.name) and p.prosqlbody is not null
  cross join lateral pg_identify_object('pg_proc'::regclass, p.oid, 0) o
  order by key`;

/** The functions that return one of these views' rows from a parsed body, whose columns were fixed when it was made. */
export async function listFixedReturns(client: pg.Client, views: string[]): Promise<{ key: string; view: string }[]> {
  return (await client.query<{ key: string; view: string }>(FIXED_RETURNS, [views])).rows;
}
