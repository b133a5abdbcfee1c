// A large database of 0.1.0, made by copying the tenants of that release's dump.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { yokeMigrations } from "../../dist/db/schema/migration-files.js";
import { checkout } from "../support/cli.js";
import { postgresBin } from "../support/programs.js";

/** Every id in the dump begins with this time. Each copy gets an earlier one, so ids keep their order and links. */
const ID_PREFIX = "01a2d59e";

// The queue of the dump's one subscription is left as it is.
const TENANT_TABLES = `
  select c.oid::regclass::text as name from pg_class c join pg_attribute a on a.attrelid = c.oid
  where c.relkind = 'r' and c.relnamespace::regnamespace::text in ('yoke', 'yoke_private') and a.attname = 'tenant_id'
    and not exists (select from pg_attribute i where i.attrelid = c.oid and i.attidentity <> '')`;

/** Restores the dump, and gives its tenants acme and globex copies named acme-1, globex-1 and so on. */
export async function restoreAndGrow(db, databaseUrl, messages) {
  const restore = ["-Xq", "-v", "ON_ERROR_STOP=1", "-1", "-f", join(checkout, "test/releases/0.1.0.sql"), databaseUrl];
  await promisify(execFile)(join(postgresBin(), "psql"), restore);
  // PostgreSQL prints this view differently once it has been through a dump, so define it as an install does.
  await db.query(/^create or replace view yoke_private.access_objects [^;]+/m.exec(yokeMigrations()[0].sql)[0]);

  const { rows } = await db.query("select ceil($1::numeric / count(*))::int - 1 as copies from yoke.messages", [
    messages,
  ]);
  // The copies are whole, so no trigger need fire and no foreign key need be checked.
  await db.query("begin; set local session_replication_role = replica");
  for (const { name } of (await db.query(TENANT_TABLES)).rows) {
    await db.query(
      `with original as materialized (
         select tenant_id, replace(to_jsonb(t)::text, '"' || tenant_id || '"', '"TENANT"') as json from ${name} t
       )
       insert into ${name}
       select copy.* from generate_series($1::int, 1, -1) n, original, jsonb_populate_record(null::${name}, replace(
         replace(json, '"TENANT"', format('"%s-%s"', original.tenant_id, n)),
         '${ID_PREFIX}', lpad(to_hex(x'${ID_PREFIX}'::int - n), 8, '0')
       )::jsonb) copy`,
      [rows[0].copies],
    );
  }
  await db.query("commit");
  await db.query("vacuum analyze");
}
