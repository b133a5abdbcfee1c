import assert from "node:assert/strict";
import { article, passagesPerArticle, putArticles, question } from "../lib/articles.js";
import { medianMs } from "../lib/measure.js";
import { bySize, toolCalls } from "../lib/scene.js";
import { textBody } from "../lib/stack.js";

/** Searches, and then cites the best passage as often as its post says. */
async function model({ messages }) {
  const [{ output }] = messages.at(-1).body.parts;
  if (!output) return toolCalls(1, "search_documents", { query: question(1, 20).query });
  return textBody(`It is so ${output.passages[0].cite}. `.repeat(Number(messages[0].body.parts[0].text)));
}

export async function run({ start, compare }) {
  const scene = await start({ config: { agents: { agent: { model, knowledge: ["200"] } } } });
  const { documents } = scene.tenant;
  const api = await scene.serve();

  const bodyOf = (bytes) => Array.from({ length: bytes / 8000 }, (_, number) => article(number).body).join("\n\n");
  for (const [operation, body] of [
    ["document_put, new", bodyOf],
    ["document_put, one line without spaces", (bytes) => "é".repeat(bytes / 2)],
  ]) {
    let count = 0;
    await compare(operation, "bytes", [40_000, 800_000], (bytes) =>
      medianMs(() => documents.put(operation, String(count++), { title: "", body: body(bytes) }), 3),
    );
  }
  for (const [operation, ending] of [
    ["document_put, unchanged", () => ""],
    ["document_put, one paragraph changed", (index) => ` ${index}`],
  ]) {
    await compare(operation, "bytes", [40_000, 800_000], (bytes) => {
      const body = bodyOf(bytes);
      return medianMs((index) => documents.put("edits", String(bytes), { title: "", body: body + ending(index) }), 5);
    });
  }

  const filled = bySize((size) => putArticles(documents, String(size), 0, size / passagesPerArticle));
  for (const [operation, search] of [
    ["document_search, client", (query, collections) => documents.search(query, { collections })],
    [
      "document_search, HTTP",
      async (query, collections) => (await api.json("/documents/search", { query, collections })).items,
    ],
  ]) {
    await compare(operation, "passages", [200, 4000], async (size) => {
      await filled(size);
      return medianMs(async (index) => assert.ok((await search(question(index, 20).query, [String(size)])).length), 20);
    });
  }

  await compare("a turn that searches and cites", "markers", [10, 1000], async (markers) => {
    const forums = [];
    while (forums.length < 6) forums.push(await scene.openForum());
    return medianMs(
      async (index) => assert.match(await scene.turn(forums[index], String(markers)), /^It is so \[1\]/),
      5,
    );
  });
}
