import { existsSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { createFolder, runYoke } from "../support/cli.js";
import { serve } from "../support/server.js";
import { until } from "../support/until.js";
import { createWorld, text } from "../support/world.js";

t.jobs = 2;

/** Says what the attachments hold. */
async function model({ messages, readBlob }) {
  const part = messages.at(-1).body.parts.find(({ blobId }) => blobId);
  const bytes = await (await readBlob(part?.blobId))?.bytes().catch(() => "no bytes");
  return text(`file: ${Buffer.from(bytes ?? "none")}`);
}

async function uploaded(t) {
  const world = await createWorld(t);
  const folder = createFolder(t);
  const { api } = await serve(t, world, { env: { YOKE_STORAGE_DIR: folder } });
  const init = { method: "POST", body: "Feed the cat", headers: { "content-type": "text/plain" } };
  const blob = await (await api.fetch("/blobs", init)).json();
  const forum = await world.forum();
  const workerOn = (path) => world.worker({ agents: { agent: { model } } }, { env: { YOKE_STORAGE_DIR: path } });
  const status = async () => (await runYoke(t, ["status"], { env: { DATABASE_URL: world.db.url } })).stdout;
  return { ...world, newForum: world.forum, forum, folder, blob, workerOn, status };
}

t.test("a worker whose storage is not the server's leaves a turn and an erasure to others, and says why", async (t) => {
  const { db, forum, newForum, folder, blob, workerOn, status } = await uploaded(t);
  await workerOn(createFolder(t));
  const posted = await forum.say({ parts: [{ type: "file", blobId: blob.id }] });
  await until(async () => (await forum.turns()).some(({ status, error }) => error || status === "done"));
  const why = /blob storage is not the server's/;
  t.match((await forum.tenant.turns.explain(posted.id)).at(-1).detail, why);
  t.match(await status(), why);
  t.equal(await (await newForum()).ask("hello"), "file: none", "it still takes turns that need no file");

  const right = await workerOn(folder);
  await forum.turnWith("done");
  await until(async () => (await forum.texts()).length === 2);
  t.equal((await forum.texts())[1], "file: Feed the cat");
  await right.stop();

  const file = join(folder, await forum.tenant.blobs.path(blob.storageKey));
  await forum.conversations.eraseMessage(posted.id);
  await until(() => db.one("select from yoke.unremoved_files"));
  t.match(await status(), /Erased files not yet removed.*storage is not the server's/s);
  t.ok(existsSync(file));
  await workerOn(folder);
  await until(() => !existsSync(file));
});

t.test("in the server's own storage, a file that was never uploaded holds no turn up", async (t) => {
  const { forum, folder, workerOn } = await uploaded(t);
  await workerOn(folder);
  const described = { mimeType: "text/plain", sizeBytes: 1, sha256: "0".repeat(64), storageKey: "never" };
  const { id } = await forum.tenant.blobs.register(described);
  t.equal(await forum.ask({ parts: [{ type: "file", blobId: id }] }), "file: no bytes");
});
