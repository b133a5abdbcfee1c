import { startMockProvider } from "../../models/mock-provider.js";

export default async function (t, { sql, psql, code, shell, write, world, withClient, startWorker, forum: openForum }) {
  await shell("mkdir help");
  write("help/returns.md", "# Returns\n\nYou may return shoes within 30 days.");
  t.match(await shell(code("yoke documents put ./help")), "help: 1 added");

  const { answers, env } = await startMockProvider(t);
  const { id } = await world.db.one("select id from yoke.passages");
  answers.push(
    { toolCalls: [{ name: "search_documents", arguments: '{"query": "returning shoes"}' }] },
    { content: `You have 30 days [cite:${id.slice(-8)}].` },
  );
  startWorker(code("export default defineConfig"), env);
  const forum = await openForum();
  t.equal(await forum.ask("Can I return my shoes?"), code("You have 30 days").trim());
  t.equal(await sql("from yoke.citations"), "1|returns.md|{Returns}|You may return shoes within 30 days.");

  await sql("create table articles");
  t.equal(await sql("yoke.document_search"), "1|{Abroad}|Parcels to Norway take five days.");
  await psql("update articles set id = 2; update articles set body = 'No parcels go to Norway.';");
  t.equal(await sql("yoke.document_search"), "2|{}|No parcels go to Norway.");
  await psql("delete from articles;");
  t.equal(await sql("yoke.document_search"), "");

  t.match(await withClient(code("documents.search")), "We open at nine.");
}
