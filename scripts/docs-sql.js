// npm run docs:sql: rewrites docs/sql-reference.md from a freshly migrated database.
import { writeFileSync } from "node:fs";
import { createDatabase } from "../test/support/database.js";
import { referencePath, sqlReference } from "./sql-reference.js";

const teardowns = [];
const db = await createDatabase({ teardown: (drop) => teardowns.push(drop) });
try {
  writeFileSync(referencePath, await sqlReference(db));
} finally {
  for (const teardown of teardowns) await teardown();
}
