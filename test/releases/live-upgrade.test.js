import t from "tap";
import { yokeMigrations } from "../../dist/db/schema/migration-files.js";
import { stepsOf } from "../../dist/db/schema/migration-steps.js";
import { createDatabase } from "../support/database.js";
import { checkLiveUpgrade } from "./live-upgrade.js";

t.test("0.1.0 is upgraded while an app posts, though `yoke migrate` is killed half-way", async (t) => {
  const [db, fresh] = [await createDatabase(t, { migrated: false }), await createDatabase(t, { migrated: false })];
  const result = await checkLiveUpgrade(t, { databaseUrl: db.url, freshUrl: fresh.url, messages: 10_000 });
  t.comment(JSON.stringify(result));
  t.ok(result.messages >= 10_000);
  const waits = yokeMigrations()
    .flatMap(stepsOf)
    .some(({ kind }) => kind === "wait");
  if (waits) t.ok(result.kills > 0, "a run was killed before it had finished");
});
