import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { startFolder, startMinio } from "../../test/blobs/stores.js";
import { program } from "../../test/support/programs.js";
import { medianMs } from "../lib/measure.js";
import { bySize } from "../lib/scene.js";

const kilobytes = [10, 50_000];

export async function run({ start, compare, teardown }) {
  const scene = await start();
  const minio = program("minio");
  const stores = { folder: startFolder({ teardown }) };
  if (minio.skip) console.error(`S3 is left out: ${minio.skip}`);
  else stores.S3 = await startMinio({ teardown }, minio.path);
  const fileOf = bySize((size) => {
    const bytes = randomBytes(size * 1000);
    return { bytes, sha256: createHash("sha256").update(bytes).digest("hex"), runs: size > 1000 ? 1 : 20 };
  });

  for (const [name, { env }] of Object.entries(stores)) {
    const api = await scene.serve({ env });
    const uploaded = new Map();
    await compare(`upload, ${name}`, "KB", kilobytes, (size) => {
      const { bytes, sha256, runs } = fileOf(size);
      return medianMs(async () => {
        const blob = await (await api.send("/blobs", { method: "POST", body: bytes })).json();
        assert.equal(blob.sha256, sha256);
        uploaded.set(size, blob.id);
      }, runs);
    });
    await compare(`download, ${name}`, "KB", kilobytes, (size) => {
      const { bytes, runs } = fileOf(size);
      return medianMs(async () => {
        const response = await api.send(`/blobs/${uploaded.get(size)}`);
        assert.ok(bytes.equals(Buffer.from(await response.arrayBuffer())));
      }, runs);
    });
  }
}
