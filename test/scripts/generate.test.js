import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import t from "tap";
import { generatedFiles } from "../../scripts/generated-files.js";
import { checkout } from "../support/cli.js";
import { startCluster } from "../support/cluster.js";
import { createDatabase } from "../support/database.js";
import { program } from "../support/programs.js";

async function assertFresh(t, db) {
  const files = await generatedFiles(db);
  t.match(files["docs/sql-reference.md"], "### conversation_post_message");
  for (const [path, expected] of Object.entries(files)) {
    t.equal(readFileSync(join(checkout, path), "utf8"), expected, `${path}: if this fails, run: npm run generate`);
  }
  const orphans = readdirSync(join(checkout, "src/db/generated")).filter((name) => !files[`src/db/generated/${name}`]);
  t.same(orphans, []);
}

t.test("the generated files describe the schema as it is", async (t) => assertFresh(t, await createDatabase(t)));

const postgres18 = program("postgres18");
t.test("PostgreSQL 18 gives the same files", { skip: postgres18.skip }, async (t) => {
  const { url } = await startCluster(t, { bin: dirname(postgres18.path) });
  await assertFresh(t, await createDatabase(t, { server: url }));
});

t.test("a function that could not be called by its generated type is refused by name", async (t) => {
  const db = await createDatabase(t);
  await db.query("create function yoke_private.odd(tenant_id text) returns int return 1");
  await t.rejects(generatedFiles(db), /parameter tenant_id of yoke_private\.odd like p_tenant_id/);
  await db.query("drop function yoke_private.odd");
  await db.query("create function yoke_private.odd(p_a text) returns int return 1");
  await db.query("create function yoke_private.odd(p_b int) returns int return 1");
  await t.rejects(generatedFiles(db), /yoke_private\.odd is overloaded/);
});
