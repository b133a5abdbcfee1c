// Files that would take too much, and the processes that keep them from the worker.
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { Converter } from "../../dist/capabilities/files/converter.js";
import { ConverterPool } from "../../dist/capabilities/files/converter-pool.js";
import { neverAborts } from "../agents/transcript.js";
import { png } from "../blobs/png.js";
import { checkout, createFolder, spawnYoke } from "../support/cli.js";
import { latch } from "../support/world.js";
import { docx, hugePng, paragraph, pdf, slowWorkbook, zipBomb } from "./samples.js";
import { createScene, model } from "./scene.js";

t.setTimeout(120_000);

/** Runs `yoke worker` in a process of its own, under a 512 MB heap. */
function spawnWorker(t, { world, env }, options) {
  const cwd = createFolder(t, { "yoke.config.mjs": `export default { agents: { agent: { model: "${model}" } } };` });
  const settings = { ...env, DATABASE_URL: world.db.url, NODE_OPTIONS: "--max-old-space-size=512" };
  return spawnYoke(t, ["worker", "--config", "yoke.config.mjs"], { cwd, env: settings, ...options });
}

function startConverter(t, caps = { ms: 60_000, memoryBytes: 2 ** 30 }) {
  const converter = new Converter(caps);
  t.teardown(() => converter.stop());
  return (bytes, signal = neverAborts) => converter.convert(Buffer.from(bytes), signal);
}

t.test("under a 512 MB heap, a zip bomb and a 50,000-pixel image get their note while other turns go on", async (t) => {
  const scene = await createScene(t, { agent: null });
  const { world, provider, attach, show } = scene;
  const { child } = spawnWorker(t, scene);
  const slow = await world.forum({ tenantId: "slow" });
  await slow.say({ parts: await Promise.all([1, 2, 3].map(() => attach(slow, slowWorkbook()))) });
  await slow.turnWith("running");

  t.match((await show(zipBomb(4000))).text, "is not shown: it unpacks to more than 128 MiB");
  t.match((await show(zipBomb(4000, 1000))).text, "is not shown: it is damaged", "also when it lies about its size");
  t.match((await show(hugePng(50_000))).text, "is not shown: it is too large (50000×50000 pixels)");
  t.equal(await (await world.forum({ tenantId: "slow" })).ask("No file here"), "Seen.");
  t.match(await slow.turns(), [{ status: "running", error: null }], "all that went past the slow files");
  t.same([child.exitCode, child.signalCode, provider.refusals], [null, null, []]);
});

t.test("a file that takes too long gets a note, and the next is converted", async (t) => {
  const caps = { ms: 500, memoryBytes: 2 ** 30 };
  const convert = startConverter(t, caps);
  t.same(await convert(slowWorkbook()), { note: "it took more than 0.5 seconds to read", doubt: "machine" });
  caps.ms = 60_000;
  t.same(await convert("Hi"), { text: "Hi" });
});

t.test("memory outside the heap counts towards the cap", async (t) => {
  const convert = startConverter(t, { ms: 60_000, memoryBytes: 200 * 2 ** 20 });
  // An interlaced PNG cannot be scaled as it is read, so libvips holds all 225 MB of it.
  const outOfMemory = { note: "it takes more than 200 MiB of memory", doubt: "machine" };
  t.same(await convert(hugePng(15_000, { isInterlaced: true })), outOfMemory);
  t.same(await convert(png(4, 4)), { mediaType: "image/png" });
});

t.test("a cancelled turn's conversion stops, and gives no note", async (t) => {
  const convert = startConverter(t);
  const cancel = new AbortController();
  const result = convert(slowWorkbook(), cancel.signal);
  cancel.abort(new Error("Cancelled"));
  await t.rejects(result, { message: "Cancelled" });
  t.same(await convert("Hi"), { text: "Hi" });
});

t.test("two files are converted at once, one for each tenant, and tenants take turns", async (t) => {
  const pool = new ConverterPool(neverAborts);
  const [started, ends, done] = [[], {}, {}];
  const cancel = new AbortController();
  for (const job of ["a1", "a2", "a3", "b1", "b2", "c1", "d1"]) {
    ends[job] = latch();
    done[job] = pool.use(job[0], job === "d1" ? cancel.signal : neverAborts, () => started.push(job) && ends[job]);
  }
  cancel.abort(new Error("Cancelled"));
  await t.rejects(done.d1, { message: "Cancelled" });
  t.same(started, ["a1", "b1"]);
  for (const job of ["a1", "b1", "c1", "a2", "b2", "a3"]) {
    ends[job].resolve();
    await done[job];
  }
  t.same(started, ["a1", "b1", "c1", "a2", "b2", "a3"]);
});

t.test("without the optional packages, a note names what is missing, until a worker has it", async (t) => {
  const manifest = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
  const bare = createFolder(t);
  for (const path of ["dist", "migrations", "package.json"]) {
    cpSync(join(checkout, path), join(bare, path), { recursive: true });
  }
  mkdirSync(join(bare, "node_modules"));
  for (const name of readdirSync(join(checkout, "node_modules"))) {
    if (name in manifest.optionalDependencies) continue;
    symlinkSync(join(checkout, "node_modules", name), join(bare, "node_modules", name));
  }
  const scene = await createScene(t, { agent: null });
  const { child, exited } = spawnWorker(t, scene, { command: join(bare, "dist/cli/main.js") });
  const forum = await scene.world.forum();
  const files = [png(4, 4), docx(paragraph("Dear Ada")), "Crème", pdf(["Hi"])];
  await forum.ask({ parts: await Promise.all(files.map((file) => scene.attach(forum, file))) });
  t.match(scene.provider.requests.at(-1), {
    text: /lacks the package sharp.*lacks the package (htmlparser2|yauzl).*Crème/s,
    files: [{ type: "application/pdf" }],
  });
  child.kill();
  await exited;
  await scene.startWorker();
  await forum.ask("And now?");
  t.match(scene.provider.requests.at(-1), { text: "Dear Ada", files: [{ type: "image/png" }] });
});
