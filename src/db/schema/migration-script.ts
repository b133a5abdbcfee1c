import { type Migration, queueMigrations, yokeMigrations } from "./migration-files.js";
import { stepsOf } from "./migration-steps.js";
import { isInstalled, isUnfinished, PROGRESS_TABLE, recordMigration } from "./progress.js";
import { block, execute, runWhole, syncAccess } from "./step-sql.js";

/** The SQLSTATE of the checks below, whose messages are written for the person who runs the command. */
export const REFUSED = "YK000";

const refuseIf = (condition: string, message: string, ...values: string[]) => `
if ${condition} then
  raise exception ${[`'${message}'`, ...values].join(", ")} using errcode = '${REFUSED}';
end if;`;

const checkServer = [
  refuseIf(
    "current_setting('server_version_num')::int < 150000",
    "Yoke needs PostgreSQL 15 or later, and this server runs %: upgrade it or use another.",
    "current_setting('server_version')",
  ),
  refuseIf(
    "current_setting('server_encoding') <> 'UTF8'",
    "Yoke needs a UTF8 database, and this one is %: create one with `createdb -E UTF8 -T template0`.",
    "current_setting('server_encoding')",
  ),
  refuseIf(
    `to_regcollation('pg_catalog."und-x-icu"') is null`,
    "Yoke needs a PostgreSQL that was built with ICU, to search text in any alphabet, and this one lacks it.",
  ),
].join("\n");

// The lock belongs to the transaction, so it also holds behind a pooler. Its key spells "yoke".
export const takeTurn = "\nperform pg_advisory_xact_lock(x'796f6b65'::int, 0);";

// Whatever queues behind a waiting ALTER TABLE is blocked too, so give up rather than stall the app.
const limitWaits = "perform set_config('lock_timeout', '5s', true);";

const createLedgers = `
if not ${isInstalled} then
  create schema if not exists yoke;
  comment on schema yoke is 'Conversations between people and AI agents.';
  create table yoke.migrations (
    name text primary key,
    hash text not null,
    applied_at timestamptz not null default now()
  );
  comment on table yoke.migrations is 'The migrations that have been applied to this database.';
  comment on column yoke.migrations.name is 'The migration''s file name, without its extension.';
  comment on column yoke.migrations.hash is 'SHA-256 of the file as it was applied.';
  comment on column yoke.migrations.applied_at is 'When it was applied.';

  create schema if not exists yoke_worker;
  comment on schema yoke_worker is 'Yoke''s own Graphile Worker queue.';
  create table yoke_worker.migrations (
    id int primary key,
    ts timestamptz not null default now(),
    breaking boolean not null default false
  );
end if;`;

export function checkHistory(migrations: Migration[]): string {
  const names = migrations.map(({ name }) => `'${name}'`).join(", ");
  const hashes = migrations.map(({ hash }) => `'${hash}'`).join(", ");
  return `
select min(name) into v_name from yoke.migrations where name <> all (array[${names}]);${refuseIf(
    "v_name is not null",
    "The database has a newer Yoke schema (migration %) than this release knows: upgrade yoke-pg.",
    "v_name",
  )}

select min(name) into v_name from yoke.migrations where hash <> all (array[${hashes}]);${refuseIf(
    "v_name is not null",
    "Migration % has changed since it was applied: use the yoke-pg release that applied it, or a new database.",
    "v_name",
  )}`;
}

/** Graphile Worker's own runner would notify `worker:migrate`, which stops every Graphile worker in the database. */
const applyToQueue = ({ name, sql }: Migration) => `
if not exists (select from yoke_worker.migrations where id = ${Number(name)}) then
  ${execute(sql)};
  insert into yoke_worker.migrations (id, breaking) values (${Number(name)}, ${sql.startsWith("--! breaking")});
end if;`;

export const upgradeQueue = () => queueMigrations().map(applyToQueue).join("\n");

/** Applies the steps that are not done: all, none, or those that an interrupted `yoke migrate` left. */
function apply(migration: Migration): string {
  const steps = stepsOf(migration);
  return `
v_done := ${steps.length};
if not exists (select from yoke.migrations where name = '${migration.name}') then
  ${recordMigration(migration)}
  v_done := 0;
elsif ${isUnfinished} then
  if exists (select from ${PROGRESS_TABLE} where name = '${migration.name}') then
    select steps_done, cursor into v_done, v_cursor from ${PROGRESS_TABLE};
    drop table ${PROGRESS_TABLE};
  end if;
end if;
${steps.map((step) => `if v_done < ${step.number} then\n${runWhole(step)}\nv_cursor := null;\nend if;`).join("\n")}`;
}

const prepare = [checkServer, takeTurn, limitWaits, createLedgers];

/** What must exist before the first of Yoke's own migrations can run. */
export function foundationSql(): string {
  return block(...prepare, upgradeQueue());
}

/** One statement that skips what has been applied, so it both installs and upgrades. It keeps its locks to its end. */
export function migrationSql(migrations: Migration[] = yokeMigrations()): string {
  return block(...prepare, checkHistory(migrations), upgradeQueue(), ...migrations.map(apply), syncAccess);
}

/** Raises unless the database has exactly these migrations. */
export function schemaCheckSql(migrations: Migration[] = yokeMigrations()): string {
  return block(
    refuseIf("to_regclass('yoke.migrations') is null", "Yoke is not installed in this database: run `yoke migrate`."),
    checkHistory(migrations),
    refuseIf(
      `(select count(*) from yoke.migrations) < ${migrations.length}`,
      "The database has an older Yoke schema than this release needs: run `yoke migrate`.",
    ),
    refuseIf(isUnfinished, "An upgrade of the Yoke schema has not finished: wait for `yoke migrate`, or run it again."),
  );
}
