import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import t from "tap";
import { blobPath } from "../../dist/blobs/path.js";
import { emptyTrash } from "../../dist/db/blobs.js";
import { openBlobStorage } from "../../dist/index.js";
import { pdf } from "../files/samples.js";
import { startMockProvider } from "../models/mock-provider.js";
import { advanceClock } from "../support/clock.js";
import { program } from "../support/programs.js";
import { until } from "../support/until.js";
import { createWorld, latch } from "../support/world.js";
import { overHttp } from "./over-http.js";
import { png } from "./png.js";
import { startFolder, startMinio } from "./stores.js";

const minio = program("minio");
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

async function suite(t, store) {
  const world = await createWorld(t);
  const { db, yoke } = world;
  const provider = await startMockProvider(t);
  const storage = await openBlobStorage(store.env);
  await world.worker(
    { agents: { agent: { model: "openai-compatible:m" } } },
    { env: { ...store.env, ...provider.env } },
  );

  const upload = (tenantId, bytes, mimeType = "text/plain", filename) =>
    storage.upload({ tenantId, mimeType, filename, body: [Buffer.from(bytes)] }, (uploaded) =>
      yoke.tenant(tenantId).blobs.register(uploaded),
    );
  const isStored = async ({ tenantId, storageKey }) => (await store.paths()).includes(blobPath(tenantId, storageKey));
  const trashEmptied = () => until(async () => (await db.query("select from yoke_private.blob_trash")).length === 0);
  const attach = (blob, type = "file") => ({ parts: [{ type, blobId: blob.id }] });

  async function registerOutOfBand(tenantId, storageKey, bytes, sizeBytes = bytes.length) {
    const described = { mimeType: "text/plain", sizeBytes, sha256: sha256(bytes), storageKey };
    const blob = await yoke.tenant(tenantId).blobs.register(described);
    await store.put((await db.one("select yoke.blob_path($1, $2) as path", [tenantId, storageKey])).path, bytes);
    return blob;
  }

  /** What reaches the provider when Ada posts this blob. */
  async function shownToModel(blob, type) {
    const forum = await world.forum();
    provider.answers.push({ content: "Seen." }, { content: "Yes." });
    assert.equal(await forum.ask(attach(blob, type)), "Seen.");
    assert.equal(await forum.ask("ok?"), "Yes.");
    return JSON.stringify(provider.mock.getLastRequest().body.messages);
  }

  await t.test("images, PDFs and text files reach the model", async (t) => {
    const image = png(30, 20);
    const blob = await upload("acme", image, "image/png");
    t.match(blob, { width: 30, height: 20, sizeBytes: image.length, sha256: sha256(image) });
    t.match(await shownToModel(blob, "image"), `data:image/png;base64,${image.toString("base64")}`);
    const terms = pdf(["Terms"]);
    t.match(await shownToModel(await upload("acme", terms, "application/pdf")), terms.toString("base64"));
    t.match(await shownToModel(await registerOutOfBand("acme", "notes/1.txt", "Feed the cat")), "Feed the cat");
  });

  await t.test("what the model cannot take becomes a note, and the turn succeeds", async (t) => {
    t.match(await shownToModel(await upload("acme", png(50_000, 20), "image/png"), "image"), "too large (50000×20");
    const mislabelled = await upload("acme", "\0\x01\x02\x03", "image/png");
    t.match(mislabelled, { width: null, height: null });
    t.match(await shownToModel(mislabelled, "image"), "is not shown: its format cannot be read");
    const lying = await registerOutOfBand("acme", "lying", "x".repeat(100_000), 5);
    t.match(await shownToModel(lying), "is not shown: it could not be read");
    t.match(world.logs.at(-1), { level: "warn", blobId: lying.id });
    await t.rejects(storage.read(lying), { code: "YK409", message: /with 5 bytes, but has 100000/ });
  });

  await t.test("another tenant's storage key names nothing", async (t) => {
    const { storageKey, sizeBytes, sha256, mimeType } = await upload("rival", "trade secret");
    const { blobs } = yoke.tenant("acme");
    const copy = await blobs.register({ storageKey, sizeBytes, sha256, mimeType });
    await t.rejects(storage.read(copy), { code: "YK404" });
    t.match(await shownToModel(copy), "it could not be read");
    const climbing = `../../${blobPath("rival", storageKey)}`;
    await t.rejects(blobs.register({ storageKey: climbing, sizeBytes, sha256, mimeType }), { code: "YK400" });
  });

  await t.test("the longest tenant id and an empty file both work", async (t) => {
    const blob = await upload("я/".repeat(85), "");
    t.equal((await buffer(await storage.read(blob))).length, 0);
  });

  await t.test("an upload that cannot be registered leaves no bytes", async (t) => {
    const before = await store.paths();
    await t.rejects(upload("acme", "x", "not a type"), { code: "YK400" });
    t.same(await store.paths(), before);
  });

  await t.test("a media type must fit in a header", async (t) => {
    await t.rejects(upload("acme", "x", "текст/план"), { code: "YK400", message: /mime_type/ });
  });

  await t.test("a worker that looks elsewhere leaves an erased file to one that finds it", async (t) => {
    const { db, yoke, worker, logs } = await createWorld(t);
    const tenant = yoke.tenant("moved");
    const blob = await storage.upload({ tenantId: "moved", mimeType: "a/b", body: [Buffer.from("x")] }, (uploaded) =>
      tenant.blobs.register(uploaded),
    );
    await tenant.blobs.register({ ...blob, storageKey: "never-uploaded" });
    await tenant.delete();
    const astray = await worker({}, { env: startFolder(t).env });
    await until(async () => !(await db.one("select from yoke_private.blob_trash where due_at <= yoke_private.now()")));
    await astray.stop();
    t.equal((await db.query("select from yoke_private.blob_trash")).length, 2);
    t.ok(logs.some(({ level, message }) => level === "warn" && /storage settings/.test(message)));

    await advanceClock(db, "31 days");
    await worker({}, { env: store.env });
    await until(async () => !(await db.one("select from yoke_private.blob_trash")));
    t.notOk(await isStored(blob));
  });

  await t.test("a blob loses its bytes when its last message goes, or its tenant", async (t) => {
    const forum = await world.forum({ tenantId: "leaving", agents: [] });
    const [shared, single, unposted] = await Promise.all(["a", "b", "c"].map((bytes) => upload("leaving", bytes)));
    const posts = [await forum.say(attach(shared)), await forum.say(attach(single))];
    await forum.say(attach(shared));
    for (const { id } of posts) await forum.conversations.eraseMessage(id);
    await trashEmptied();
    t.same(await Promise.all([shared, single, unposted].map(isStored)), [true, false, true]);
    await forum.tenant.delete();
    await trashEmptied();
    t.same(await Promise.all([shared, unposted].map(isStored)), [false, false]);
  });

  await t.test("a key that is registered again keeps its new bytes", async (t) => {
    await registerOutOfBand("returning", "avatar", "old");
    const session = await db.connect();
    await session.query("begin; select yoke.tenant_delete('returning')");
    const described = { mimeType: "text/plain", sizeBytes: 3, sha256: sha256("new"), storageKey: "avatar" };
    const blob = await yoke.tenant("returning", { db: session }).blobs.register(described);
    await store.put(blobPath("returning", "avatar"), "new");
    await session.query("commit");
    await trashEmptied();
    t.equal(String(await buffer(await storage.read(blob))), "new");
  });

  await t.test("over HTTP", (t) => overHttp(t, world, store));

  return { world, upload, isStored, trashEmptied };
}

await t.test("in a folder", (t) => suite(t, startFolder(t)));

await t.test("on S3", { skip: minio.skip }, async (t) => {
  const store = await startMinio(t, minio.path);
  const { world, upload, isStored, trashEmptied } = await suite(t, store);

  await t.test("bytes that storage refuses to delete are tried again", async (t) => {
    const blob = await upload("unlucky", "x");
    store.refuse = "DELETE";
    await world.yoke.tenant("unlucky").delete();
    await until(() => world.db.one("select from yoke_private.blob_trash where due_at > yoke_private.now()"));
    t.ok(await isStored(blob));
    t.match(world.logs.at(-1), { level: "warn", message: /still in storage/ });
    store.refuse = undefined;
    await advanceClock(world.db, "1 minute");
    await trashEmptied();
    t.notOk(await isStored(blob));
  });
});

await t.test("registering a key waits until its old bytes are gone", async (t) => {
  const { db, yoke } = await createWorld(t);
  const tenant = yoke.tenant("acme");
  const register = () => tenant.blobs.register({ mimeType: "a/b", sizeBytes: 0, sha256: sha256(""), storageKey: "k" });
  await register();
  await tenant.delete();
  const [removing, removed] = [latch(), latch()];
  const emptied = emptyTrash(db.pool, (path) => {
    removing.resolve(path);
    return removed;
  });
  t.equal(await removing, "tenants/61636d65/k");
  const registered = register();
  await until(() => db.one("select from pg_stat_activity where datname = $1 and wait_event_type = 'Lock'", [db.name]));
  removed.resolve("removed");
  await emptied;
  t.match(await registered, { storageKey: "k" });
});

await t.test("SQL and TypeScript agree on paths, and no tenant's prefix begins another's", async (t) => {
  const { db } = await createWorld(t);
  const ids = [
    ...["a", "A", "a/", "a/61", "..", ...[99, 100, 101, 200, 201, 255].map((length) => "a".repeat(length))],
    ...new Set(fc.sample(fc.string({ unit: "grapheme", minLength: 3, maxLength: 40 }), { seed: 5, numRuns: 100 })),
  ];
  const prefixes = ids.map((id) => blobPath(id, ""));
  const rows = await db.query("select yoke.blob_path(id, '') as path from unnest($1::text[]) id", [ids]);
  t.same(
    rows.map(({ path }) => path),
    prefixes,
  );
  t.same(
    prefixes.filter((prefix) => prefixes.filter((other) => other.startsWith(prefix)).length > 1),
    [],
  );
});

await t.test("wrong storage settings are named", async (t) => {
  await t.rejects(openBlobStorage({ YOKE_STORAGE: "gcs" }), { message: "YOKE_STORAGE must be local or s3." });
  await t.rejects(openBlobStorage({ YOKE_STORAGE: "s3" }), { message: /YOKE_S3_BUCKET must name a bucket/ });
  await t.rejects(openBlobStorage({ YOKE_MAX_UPLOAD_BYTES: "10MB" }), { message: /YOKE_MAX_UPLOAD_BYTES must be/ });
});
