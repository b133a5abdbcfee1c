// How far an upgrade has come. A migration enters yoke.migrations with its first step, which stops older workers.
// From then until its last step there is a table yoke.migration_progress, which keeps newer ones from starting.
import type pg from "pg";
import type { Migration } from "./migration-files.js";
import type { Step } from "./migration-steps.js";

export const PROGRESS_TABLE = "yoke.migration_progress";

// Any role may read pg_class, and unlike to_regclass it is never behind a commit that was just waited for.
const hasTable = (name: string) => `exists (
  select from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where n.nspname = 'yoke' and c.relname = '${name}'
)`;

export const isInstalled = hasTable("migrations");
export const isUnfinished = hasTable("migration_progress");

export const recordMigration = ({ name, hash }: Migration) =>
  `insert into yoke.migrations (name, hash) values ('${name}', '${hash}');`;

export function recordStep({ migration, number, of }: Step): string {
  if (of === 1) return recordMigration(migration);
  if (number === of) return `drop table ${PROGRESS_TABLE};`;
  if (number > 1) return `update ${PROGRESS_TABLE} set steps_done = ${number}, cursor = null;`;
  return `${recordMigration(migration)}
create table ${PROGRESS_TABLE} (name text primary key, steps_done integer not null, cursor text);
comment on table ${PROGRESS_TABLE} is 'An upgrade is under way, or was interrupted: yoke migrate finishes it.';
insert into ${PROGRESS_TABLE} (name, steps_done) values ('${migration.name}', 1);`;
}

export interface Progress {
  pending: Step[];
  /** Of the first pending step: a backfill's last key, or the time at which an index's build was last begun. */
  cursor: string | null;
}

export async function readProgress(client: pg.Client, steps: Step[]): Promise<Progress> {
  const { rows: recorded } = await client.query<{ name: string; unfinished: boolean }>(
    `select name, ${isUnfinished} as unfinished from yoke.migrations`,
  );
  type Row = { name: string; steps_done: number; cursor: string | null };
  const current = recorded[0]?.unfinished ? (await client.query<Row>(`table ${PROGRESS_TABLE}`)).rows[0] : undefined;
  const isPending = ({ migration, number }: Step) =>
    migration.name === current?.name
      ? number > current.steps_done
      : !recorded.some(({ name }) => name === migration.name);
  return { pending: steps.filter(isPending), cursor: current?.cursor ?? null };
}
