import type pg from "pg";
import { SetupError } from "../../core/errors.js";
import { withConnection } from "../connections/with-connection.js";
import { type Migration, yokeMigrations } from "./migration-files.js";
import { migrationSql, REFUSED, schemaCheckSql } from "./migration-script.js";
import { upgrade } from "./upgrade.js";

export { migrationSql };

/** Rethrows the errors that the user can mend as SetupErrors. `fixes` gives the advice for each SQLSTATE. */
function explain(error: pg.DatabaseError, fixes: Record<string, string>): never {
  if (error.code === REFUSED) throw new SetupError(error.message);
  const fix = fixes[error.code ?? ""];
  throw fix ? new SetupError(`PostgreSQL says "${error.message}": ${fix}.`, { cause: error }) : error;
}

export interface MigrateOptions {
  databaseUrl: string;
  /** Is given a line of text every few seconds while a step is slow, such as the transaction that it waits for. */
  onProgress?: (line: string) => void;
}

/**
 * Installs or upgrades Yoke's schemas while the app goes on using them, and returns when all is done.
 * Any number of callers may run it at once, and it carries on from where an interrupted one stopped.
 */
export async function migrate(
  { databaseUrl, onProgress = () => {} }: MigrateOptions,
  migrations: Migration[] = yokeMigrations(),
): Promise<void> {
  await withConnection(databaseUrl, (client) =>
    upgrade(client, migrations, onProgress).catch((error) =>
      explain(error, {
        "25006": "connect to the primary, with a role that may write",
        "42501": "migrate as the role that owns Yoke's schemas, which needs CREATE on the database",
        "55P03": "an open transaction is using Yoke's tables, so nothing was changed; migrate again when it has ended",
        "57014": "migrate again to carry on, and not through a pooler if the role has a statement_timeout",
      }),
    ),
  );
}

/** Throws a SetupError unless the database has exactly the schema of this release. */
export async function assertSchema(db: { query(sql: string): Promise<unknown> }): Promise<void> {
  const fix = "as the role that ran `yoke migrate`, give this one access with select yoke.access_grant('ROLE', 'app')";
  await db.query(schemaCheckSql()).catch((error) => explain(error, { "42501": fix }));
}
