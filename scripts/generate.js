// npm run generate: rewrites every generated file from a freshly migrated database.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { checkout } from "../test/support/cli.js";
import { createDatabase } from "../test/support/database.js";
import { generatedFiles } from "./generated-files.js";

const teardowns = [];
const db = await createDatabase({ teardown: (drop) => teardowns.push(drop) });
try {
  for (const [path, text] of Object.entries(await generatedFiles(db))) {
    mkdirSync(dirname(join(checkout, path)), { recursive: true });
    writeFileSync(join(checkout, path), text);
  }
} finally {
  for (const teardown of teardowns) await teardown();
}
