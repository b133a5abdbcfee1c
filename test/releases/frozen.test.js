import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { checkout } from "../support/cli.js";

// Databases hold what these files built. Change the schema with a new migration, and never a hash here.
const released = {
  "migrations/committed/000001-baseline.sql": "e669be5dac389dfcf255d4a339da431ac70ac186d1c8cedcd48d02cb3266daea",
  "test/releases/0.1.0.sql": "7fae4ce4a892faa5f2d55b0600be69c1707d27dd1d38c1591fdc185a5d4225e3",
};

for (const [path, hash] of Object.entries(released)) {
  t.test(`${path} is as it was released`, async (t) => {
    const contents = readFileSync(join(checkout, path));
    t.equal(createHash("sha256").update(contents).digest("hex"), hash);
  });
}
