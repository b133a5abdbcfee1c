import { readFileSync } from "node:fs";
import t from "tap";
import { referencePath, sqlReference } from "../../scripts/sql-reference.js";
import { createDatabase } from "../support/database.js";

t.test("the SQL reference describes the schema as it is", async (t) => {
  const expected = await sqlReference(await createDatabase(t));
  t.match(expected, "### conversation_post_message");
  t.equal(readFileSync(referencePath, "utf8"), expected, "if this fails, run: npm run docs:sql");
});
