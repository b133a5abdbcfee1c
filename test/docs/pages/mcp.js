import { readOnly, says, startMcpServer } from "../../mcp/http-server.js";

export default async function (t, { code, write, startWorker, forum: openForum }) {
  const shop = await startMcpServer(t, { add_note: { run: () => says("Noted") }, find_order: readOnly() });
  const server = new URL("../../mcp/http-server.js", import.meta.url);
  write(
    "manuals-server.js",
    `import { serveStdio } from "${import.meta.resolve("@modelcontextprotocol/server/stdio")}";
    import { readOnly, says, serverWith } from "${server}";
    serveStdio(() => serverWith(() => ({ search: readOnly(() => says("Key " + process.env.MANUALS_KEY)) })));`,
  );
  const patient = { "https://shop.example/mcp": shop.url, "env: {": "listWaitMs: 60_000, env: {" };
  startWorker(code("export default defineConfig", patient), { MANUALS_KEY: "k1" });
  const forum = await openForum();
  t.match(await forum.ask("manuals__search"), "Key k1");
  t.match(await forum.ask("shop__add_note"), "Noted");
  t.match(shop.sent("tools/call"), [{ headers: { "x-tenant": "acme", "x-customer": forum.user.actor.id } }]);
}
