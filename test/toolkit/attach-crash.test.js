import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import t from "tap";
import { createFolder, spawnYoke } from "../support/cli.js";
import { until } from "../support/until.js";
import { createWorld } from "../support/world.js";
import config from "./yoke.config.js";

t.setTimeout(120_000);

t.test("after a kill, a call that runs again posts its file once, and a lost one leaves no bytes", async (t) => {
  const [world, folder] = [await createWorld(t), createFolder(t)];
  const env = { YOKE_STORAGE_DIR: folder };
  const stored = () =>
    readdirSync(folder, { recursive: true }).flatMap((path) => /^tenants\/\w+\/(.+)/.exec(path)?.[1] ?? []);
  const doomed = spawnYoke(t, ["worker", "--config", fileURLToPath(new URL("yoke.config.js", import.meta.url))], {
    env: { ...env, DATABASE_URL: world.db.url, STALL: "1" },
  });
  const [repeated, lost] = [await world.forum(), await world.forum()];
  await repeated.say("repeatable");
  await lost.say("once");
  await until(() => stored().length === 2, { timeoutMs: 60_000 });
  doomed.child.kill("SIGKILL");

  await world.worker(config, { env });
  for (const forum of [repeated, lost]) await forum.turnWith("done");
  await world.settled();
  const [blob, ...others] = await world.db.query("select * from yoke.blobs");
  t.same(others, []);
  t.same(
    (await repeated.messages()).flatMap(({ body }) => body.parts[0].blobId ?? []),
    [blob.id],
  );
  t.match(await lost.texts(), ["once", /Outcome unknown/]);
  await until(() => stored().length === 1);
  t.same(stored(), [blob.storage_key]);
});
