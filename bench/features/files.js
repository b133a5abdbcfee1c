import assert from "node:assert/strict";
import { Readable } from "node:stream";
import iconv from "iconv-lite";
import { openBlobStorage } from "../../dist/index.js";
import { startFolder } from "../../test/blobs/stores.js";
import { docx, hugePng, paragraph, pdf, photo, slowWorkbook, xlsx, zipBomb } from "../../test/files/samples.js";
import { elapsedMs, median, medianMs } from "../lib/measure.js";
import { bySize } from "../lib/scene.js";
import { prose, textBody } from "../lib/stack.js";

const noteWithinMs = 2000;
const many = (length, make) => Array.from({ length }, (_, index) => make(index));

/** Answers with what the file of the last message became. */
async function model({ messages, readBlob }) {
  const { blobId } = messages.at(-1).body.parts[0];
  const { file, text, note } = blobId ? await (await readBlob(blobId)).converted() : { note: "no file" };
  return textBody(note ?? text?.slice(-100) ?? file.mediaType);
}

const cells = (row) => `<c><v>${row}</v></c><c s="1"><v>45356</v></c><c t="inlineStr"><is><t>Crème</t></is></c>`;
const kinds = [
  ["a phone photo", "megapixels", [3, 12], (size) => photo(2016 * (size / 3) ** 0.5, 1512 * (size / 3) ** 0.5), /jpeg/],
  ["Word", "paragraphs", [100, 10_000], (size) => docx(many(size, () => paragraph(`${prose()} End`)).join("")), /End$/],
  ["Excel", "rows", [500, 50_000], (size) => xlsx({ A: many(size, cells) }, { formats: [0, 14] }), /-03-05,Crème$/],
  ["PDF", "pages", [2, 200], (size) => pdf(many(size, () => `${prose(80)}\n`.repeat(40).concat("End"))), /End$/],
  [
    "Windows-1252 text",
    "KB",
    [10, 10_000],
    (size) => iconv.encode("Crème;4,5\n".repeat(size * 100), "cp1252"),
    /Crème/,
  ],
];

/** Each row is a whole turn, from the post of a file that is new to the worker until the reply. */
export async function run({ start, compare, teardown }) {
  const { env } = startFolder({ teardown });
  const [scene, storage] = [await start({ model, env }), await openBlobStorage(env)];

  async function upload(tenantId, bytes) {
    const file = { tenantId, mimeType: "application/octet-stream", body: Readable.from([bytes]) };
    return (await storage.upload(file, (uploaded) => scene.yoke.tenant(tenantId).blobs.register(uploaded))).id;
  }
  const postFile = ({ conversations, id, participantId }, blobId) =>
    conversations.postMessage(id, { parts: [{ type: "file", blobId }] }, { authorParticipantId: participantId });

  async function turnMs(bytes, expected) {
    const [forum, blobId] = [await scene.openForum(), await upload("bench", bytes)];
    return elapsedMs(async () => assert.match(await scene.turn(forum, blobId, postFile), expected));
  }

  // First, so that the bound also holds for the turn that starts the process.
  for (const [name, unit, sizes, make, expected] of [
    ["a zip bomb", "MiB unpacked", [400, 4000], (size) => zipBomb(size), /unpacks to more/],
    ["a zip bomb that lies about its size", "MiB unpacked", [400, 4000], (size) => zipBomb(size, 1000), /damaged/],
    ["a huge image", "pixels a side", [20_000, 50_000], hugePng, /too large/],
  ]) {
    await compare(`the note for ${name}`, unit, sizes, async (size) => {
      const ms = await turnMs(make(size), expected);
      assert.ok(ms < noteWithinMs, `The note for ${name} took ${Math.round(ms)} ms`);
      return ms;
    });
  }

  for (const [name, unit, sizes, make, expected] of kinds) {
    const fileOf = bySize(make);
    await compare(`convert ${name}`, unit, sizes, async (size) => {
      const times = [];
      while (times.length < 3) times.push(await turnMs(await fileOf(size), expected));
      return median(times);
    });
  }

  const [, unit, sizes, makePhoto] = kinds[0];
  await compare("a photo that is already converted", unit, sizes, async (size) => {
    const [forum, blobId] = [await scene.openForum(), await upload("bench", await makePhoto(size))];
    return medianMs(async () => assert.match(await scene.turn(forum, blobId, postFile), /jpeg/), 10);
  });

  let slowFiles = 0;
  await compare("a small file, beside another tenant's slow ones", "slow files", [0, 10], async (size) => {
    for (; slowFiles < size; slowFiles++)
      await postFile(await scene.openForum("slow"), await upload("slow", slowWorkbook()));
    return turnMs(docx(paragraph("End")), /End/);
  });
  await scene.query("select yoke.tenant_delete('slow')");
}
