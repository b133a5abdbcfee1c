// Run by .gmrc before the first migration: installs Graphile Worker's schema and the table yoke.migrations.
import { withConnection } from "../dist/db/connections/with-connection.js";
import { foundationSql } from "../dist/db/schema/migration-script.js";

await withConnection(process.env.GM_DBURL, (client) => client.query(foundationSql()));
