// What a question costs among 10,000 passages and among 100,000, all in one collection, and whether it finds its own.

import pg from "pg";
import { createClient, migrate } from "../../dist/index.js";
import { passagesPerArticle, putArticles, question, wordAt } from "../lib/articles.js";
import { elapsedMs, median, printTable } from "../lib/measure.js";

const commonest = (count) => Array.from({ length: count }, (_, index) => wordAt(index + 1)).join(" ");
const kinds = {
  "six words": question,
  "the commonest word": () => ({ query: commonest(1) }),
  "the 32 commonest words": () => ({ query: commonest(32) }),
};

async function measure(documents, articles) {
  const rows = [];
  for (const [kind, ask] of Object.entries(kinds)) {
    const times = [];
    let hits = 0;
    for (let number = -20; number < 300; number++) {
      const { query, key, ordinal } = ask(number + 20, articles);
      let found;
      const ms = await elapsedMs(async () => {
        found = await documents.search(query);
      });
      if (found.length !== 10) throw new Error(`"${query}" found ${found.length} passages`);
      if (number < 0) continue;
      times.push(ms);
      if (found.some((passage) => passage.key === key && passage.ordinal === ordinal)) hits++;
    }
    rows.push({
      ...{ question: kind, passages: articles * passagesPerArticle },
      ...{ "median ms": median(times), "worst ms": Math.max(...times) },
      "its passage in the first ten, %": ask === question ? (100 * hits) / times.length : undefined,
    });
  }
  return rows;
}

export const run = ({ withDatabase }) =>
  withDatabase(async (databaseUrl) => {
    await migrate({ databaseUrl });
    const pool = new pg.Pool({ connectionString: databaseUrl, max: 2 });
    const { documents } = createClient({ pool }).tenant("bench");
    const [searches, loads] = [[], []];
    for (const [from, to] of [
      [0, 1000],
      [1000, 10_000],
    ]) {
      const ms = await elapsedMs(() => putArticles(documents, "help", from, to));
      await pool.query("vacuum analyze");
      await pool.query("checkpoint");
      const { rows } = await pool.query(`select sum(pg_total_relation_size(oid)) / 1e6 as size from pg_class
        where relname in ('documents', 'passages', 'postings') and relkind = 'r'`);
      const rate = ((to - from) * passagesPerArticle * 1000) / ms;
      loads.push({ passages: to * passagesPerArticle, "put a second": rate, MB: Number(rows[0].size) });
      searches.push(...(await measure(documents, to)));
    }
    await pool.end();
    printTable("Documents: search", searches);
    printTable("Documents: loading", loads);
  });
