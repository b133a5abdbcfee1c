import { yokeMigrations } from "../../../dist/db/schema/migration-files.js";
import { migrate } from "../../../dist/index.js";

export default async function (t, { code, notRun, world, forum }) {
  await forum();
  const titles = { name: "999999-titles", hash: "titles", sql: code("-- yoke-step:") };
  await migrate({ databaseUrl: world.db.url }, [...yokeMigrations(), titles]);
  t.same(await world.db.query("select title from yoke_private.joins"), [{ title: "Untitled" }]);

  notRun("npx tsc --noCheck", "it would rebuild dist/ under the other tests");
  notRun("FUZZ_SECONDS=300", "it takes a quarter of an hour, and the same file is one of the tests");
  notRun("python3 -m venv", "it installs from PyPI");
  notRun("--!include", "its function is made up, and test/scripts/schema.test.js commits such a change");
}
