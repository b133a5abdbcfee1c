import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { spawnYoke } from "../support/cli.js";
import { serve } from "../support/server.js";
import { until } from "../support/until.js";
import { png } from "./png.js";

const MiB = 2 ** 20;

/** The routes' share of the suite that each kind of storage passes. */
export async function overHttp(t, world, store) {
  const { api, base, asActor } = await serve(t, world, { env: { ...store.env, YOKE_MAX_UPLOAD_BYTES: `${12 * MiB}` } });

  async function upload(body, type = "text/plain", { filename, as = api } = {}) {
    const path = filename ? `/blobs?${new URLSearchParams({ filename })}` : "/blobs";
    const response = await as.fetch(path, { method: "POST", body, headers: { "content-type": type } });
    return { status: response.status, ...(await response.json()) };
  }
  const openUpload = (headers, url = base) =>
    request(`${url}/blobs`, { method: "POST", headers: { ...api.headers, ...headers } }).on("error", () => {});
  const contents = async () => ({
    rows: (await world.db.query("select from yoke.blobs")).length,
    paths: await store.paths(),
    unfinished: await store.unfinished(),
  });

  await t.test("an upload comes back whole, or by range", async (t) => {
    const bytes = Buffer.concat([png(640, 480), randomBytes(6 * MiB)]);
    const sizeBytes = bytes.length;
    const sha256 = createHash("sha256").update(bytes).digest("hex");
    const blob = await upload(bytes, "image/png");
    t.match(blob, { status: 201, mimeType: "image/png", sizeBytes, sha256, width: 640, height: 480 });
    for (const [headers, status, expected, contentRange = null] of [
      [{}, 200, bytes],
      [{ range: "bytes=2-5" }, 206, bytes.subarray(2, 6), `bytes 2-5/${sizeBytes}`],
      [{ range: "bytes=-1" }, 206, bytes.subarray(-1), `bytes ${sizeBytes - 1}-${sizeBytes - 1}/${sizeBytes}`],
      [{ range: "bytes=9-99999999999" }, 206, bytes.subarray(9), `bytes 9-${sizeBytes - 1}/${sizeBytes}`],
      [{ range: "bytes=5-2" }, 200, bytes],
      [{ range: "bytes=2-5", "if-range": '"another"' }, 200, bytes],
      [{ "if-none-match": `"${sha256}"` }, 304, Buffer.alloc(0)],
    ]) {
      const response = await api.fetch(`/blobs/${blob.id}`, { headers });
      const isSame = expected.equals(Buffer.from(await response.arrayBuffer()));
      t.same([response.status, response.headers.get("content-range"), isSame], [status, contentRange, true]);
    }
    const beyond = await api.fetch(`/blobs/${blob.id}`, { headers: { range: `bytes=${sizeBytes}-` } });
    t.same([beyond.status, beyond.headers.get("content-range")], [416, `bytes */${sizeBytes}`]);
    const head = await api.fetch(`/blobs/${blob.id}`, { method: "HEAD" });
    t.equal(head.headers.get("content-length"), `${sizeBytes}`);
  });

  await t.test("a file's name is encoded in the download, and kept out of storage", async (t) => {
    for (const [filename, ascii, encoded] of [
      ['план "v2".txt', "____ _v2_.txt", "%D0%BF%D0%BB%D0%B0%D0%BD%20%22v2%22.txt"],
      ["it's\r\nX: (1).txt", "it_s__X_ (1).txt", "it%27s%0D%0AX%3A%20%281%29.txt"],
    ]) {
      const blob = await upload("words", "text/plain", { filename });
      t.match(blob, { filename, storageKey: /^[0-9a-f-]{36}$/ });
      const response = await api.fetch(`/blobs/${blob.id}`);
      t.equal(response.headers.get("content-disposition"), `inline; filename="${ascii}"; filename*=UTF-8''${encoded}`);
      t.equal(await response.text(), "words");
    }
  });

  await t.test("what could hold a script is a sandboxed attachment", async (t) => {
    for (const type of ["text/html", "image/svg+xml", "audio/x+xml", "text/plain;,text/html"]) {
      const { headers } = await api.fetch(`/blobs/${(await upload("<script>alert(1)</script>", type)).id}`);
      t.match(Object.fromEntries(headers), {
        "content-disposition": /^attachment$/,
        "content-security-policy": /^sandbox;/,
        "x-content-type-options": "nosniff",
      });
    }
  });

  await t.test("a blob is read by its uploader, then by the participants where it is posted", async (t) => {
    const forum = await world.forum({ agents: [] });
    const bob = await forum.join("Bob");
    const [asAda, asBob] = await Promise.all([asActor(forum.user.actor.id), asActor(bob.actor.id)]);
    const blob = await upload("mine", "text/plain", { as: asAda });
    const readers = () => Promise.all([asAda, asBob].map(async (as) => (await as.fetch(`/blobs/${blob.id}`)).status));
    const post = (as, { stint }) =>
      as.post(`/conversations/${forum.id}/messages`, {
        authorParticipantId: stint.id,
        body: { parts: [{ type: "file", blobId: blob.id }] },
      });

    t.equal((await post(asBob, bob)).status, 404, "naming it in a post gains nothing");
    t.same(await readers(), [200, 404]);
    await post(asAda, forum.user);
    t.same(await readers(), [200, 200]);
    await forum.conversations.leaveParticipant(bob.stint.id);
    t.same(await readers(), [200, 404]);

    const link = (secret) => fetch(`${base}/blobs/${blob.id}?access_token=${secret}`);
    const brief = await asActor(forum.user.actor.id, { lifetimeMs: 1000 });
    await until(async () => (await link(brief.secret)).status === 401, { intervalMs: 200 });
    t.equal(await (await link(asAda.secret)).text(), "mine", "a new link follows from the id alone");
  });

  await t.test("too large an upload is refused early, and one cut halfway leaves nothing", async (t) => {
    const before = await contents();
    const declared = openUpload({ "content-length": 12 * MiB + 1 });
    declared.flushHeaders();
    const [early] = await once(declared, "response");
    t.match(await json(early), { error: { code: "YK413", message: /limit of 12582912 bytes/ } });
    declared.destroy();

    const undeclared = openUpload();
    undeclared.write(Buffer.alloc(12 * MiB + 1));
    t.equal((await once(undeclared, "response"))[0].statusCode, 413);
    undeclared.destroy();
    t.same(await contents(), before);

    const cut = openUpload({ "content-length": 12 * MiB });
    cut.write(Buffer.alloc(6 * MiB));
    await until(store.unfinished);
    cut.destroy();
    await until(async () => (await store.unfinished()) === 0);
    t.same(await contents(), before);
    t.match(await upload("--x--", "multipart/form-data; boundary=x"), {
      status: 400,
      error: { message: /not a form/ },
    });
    t.same(
      world.logs.filter(({ level }) => level === "error"),
      [],
    );
  });

  await t.test("a key can register a file that it stores itself", async (t) => {
    const sha256 = createHash("sha256").update("own").digest("hex");
    const described = { mimeType: "text/plain", sizeBytes: 3, sha256, storageKey: "own/1" };
    const { id } = (await api.post("/blobs/register", described)).body;
    t.match(await api.get(`/blobs/${id}`), { status: 404, body: { error: { message: /not in storage/ } } });
    await store.put((await api.get(`/blobs/${id}/path`)).body.path, "own");
    t.equal(await (await api.fetch(`/blobs/${id}`)).text(), "own");
    t.match((await api.get(`/blobs/${id}/info`)).body, described);
  });

  const skip = !existsSync("/proc/self/clear_refs") && "peak memory is read from Linux's /proc";
  await t.test("100 MiB, in and out, add under 64 MiB to the server", { skip }, async (t) => {
    const server = spawnYoke(t, ["serve", "--port", "0"], { env: { ...store.env, DATABASE_URL: world.db.url } });
    const url = `${(await server.waitFor(/http:\/\/127\S+/))[0]}/v1/tenants/acme`;
    const proc = `/proc/${server.child.pid}`;
    const peakMiB = () => /VmHWM:\s+(\d+)/.exec(readFileSync(`${proc}/status`, "utf8"))[1] / 1024;
    writeFileSync(`${proc}/clear_refs`, "5");
    const before = peakMiB();

    const sending = openUpload({ "content-length": 100 * MiB }, url);
    const [[response]] = await Promise.all([
      once(sending, "response"),
      pipeline(Array(100).fill(randomBytes(MiB)), sending),
    ]);
    const blob = await json(response);
    t.ok(peakMiB() - before < 64, `the upload added ${Math.round(peakMiB() - before)} MiB`);

    const hash = createHash("sha256");
    for await (const chunk of (await fetch(`${url}/blobs/${blob.id}`, { headers: api.headers })).body)
      hash.update(chunk);
    t.equal(hash.digest("hex"), blob.sha256);
    t.ok(peakMiB() - before < 64, `with the download, ${Math.round(peakMiB() - before)} MiB`);
  });
}
