import { symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import t from "tap";
import { startMockProvider } from "../models/mock-provider.js";
import { createFolder } from "../support/cli.js";
import { until } from "../support/until.js";
import { createWorld } from "../support/world.js";

/** Posts a file that storage fails to read: its path is a link to itself. */
async function postUnreadable(t, maxAttempts) {
  const folder = createFolder(t);
  const world = await createWorld(t);
  const provider = await startMockProvider(t);
  provider.answers.push({ content: "Seen." });
  const env = { YOKE_STORAGE_DIR: folder, ...provider.env };
  await world.worker({ agents: { agent: { model: "openai-compatible:m", maxAttempts } } }, { env });
  const forum = await world.forum();
  const blob = await forum.tenant.blobs.register({
    mimeType: "text/plain",
    sizeBytes: 12,
    sha256: "0".repeat(64),
    storageKey: "note",
  });
  const path = join(folder, (await world.db.one("select yoke.blob_path('acme', 'note') as path")).path);
  await mkdir(dirname(path), { recursive: true });
  symlinkSync(path, path);
  await forum.say({ parts: [{ type: "file", blobId: blob.id }] });
  const shown = () => forum.turnWith("done").then(() => JSON.stringify(provider.mock.getLastRequest().body.messages));
  return { forum, path, shown };
}

t.test("a step waits out a storage outage, so the model gets the file", async (t) => {
  const { forum, path, shown } = await postUnreadable(t, 10);
  await until(async () => /storage/.test((await forum.turns())[0]?.error));
  unlinkSync(path);
  writeFileSync(path, "Feed the cat");
  t.match(await shown(), "Feed the cat");
});

t.test("an outage that outlasts the retries leaves a note, and the turn succeeds", async (t) => {
  const { shown } = await postUnreadable(t, 2);
  t.match(await shown(), "it could not be read");
});
