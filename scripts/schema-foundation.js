// Run by .gmrc before the first migration: installs Graphile Worker's schema and the table yoke.migrations.
import { withConnection } from "../dist/db/connection-error.js";
import { foundationSql } from "../dist/db/migration-script.js";

await withConnection(process.env.GM_DBURL, (client) => client.query(foundationSql()));
