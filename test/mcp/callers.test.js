import t from "tap";
import { until } from "../support/until.js";
import { readOnly, says, startMcpServer } from "./http-server.js";
import { createScene, toolsIn, use } from "./scene.js";

const headers = async ({ tenantId, requester }) => ({ authorization: `${tenantId}-${requester.key}` });

for (const sessions of [false, true]) {
  t.test(`each caller's list and calls go with its own headers, ${sessions ? "in" : "without"} sessions`, async (t) => {
    // In a session, these are the headers of the request that opened it.
    const toolsFor = (given) => ({
      me: readOnly(() => says(given.get("authorization"))),
      [given.get("authorization")]: readOnly(),
    });
    const mcp = await startMcpServer(t, toolsFor, { sessions });
    const { forum, world, model } = await createScene(t, { url: mcp.url, headers });
    const other = await world.forum({ tenantId: "bolt" });
    t.same(await Promise.all([forum, other].map(toolsIn)), [
      ["shop__acme-Ada", "shop__me"],
      ["shop__bolt-Ada", "shop__me"],
    ]);
    const results = await Promise.all([forum, other].map((each) => use(each, "shop__me")));
    t.match(results, [{ output: "acme-Ada" }, { output: "bolt-Ada" }]);

    await (await forum.join("Bob")).say("shop__me");
    await world.settled();
    const { tools, messages } = model.requests.at(-1);
    t.match(tools, { length: 2, 0: { name: "shop__acme-Bob" } });
    t.equal(messages.at(-1).body.parts[0].output, "acme-Bob");
    t.equal(mcp.sent("tools/list").length, 3);
  });
}

t.test("a session serves one person in one conversation, even under the same headers", async (t) => {
  const count = readOnly((_, { state }) => {
    state.calls = (state.calls ?? 0) + 1;
    return says(`${state.calls}`);
  });
  const mcp = await startMcpServer(t, { count }, { sessions: true });
  const { forum, world, worker, model } = await createScene(t, { url: mcp.url, headers: { "x-key": "shared" } });
  const counted = async (where) => (await use(where, "shop__count")).output;
  t.same([await counted(forum), await counted(forum)], ["1", "2"]);
  t.equal(await counted(await world.forum()), "1");
  t.equal(await counted(await world.forum({ tenantId: "bolt" })), "1");
  await (await forum.join("Bob")).say("shop__count");
  await world.settled();
  t.equal(model.requests.at(-1).messages.at(-1).body.parts[0].output, "1");
  t.equal(await counted(forum), "3");
  t.ok(mcp.requests.every((request) => request.headers["x-key"] === "shared"));

  mcp.sessions.clear();
  t.equal(await counted(forum), "1", "one that the server forgot is replaced");
  await worker.stop();
  await until(() => mcp.sessions.size === 0);
});

t.test("without its headers nothing is sent, and only that caller goes without", async (t) => {
  const mcp = await startMcpServer(t, { find: readOnly(() => says("found")) });
  mcp.intercept = ({ headers }) => (headers.key === "wrong" ? new Response("secret", { status: 401 }) : undefined);
  const rules = {
    acme: () => ({ key: "right" }),
    none: () => null,
    throws: () => Promise.reject(new Error("secret")),
    unset: () => ({ key: undefined }),
    forged: () => ({ key: "secret\r\nadmin: true" }),
    refused: () => ({ key: "wrong" }),
  };
  const { forum, world, warnings } = await createScene(t, { url: mcp.url, headers: (c) => rules[c.tenantId]() });
  for (const tenantId of Object.keys(rules).slice(1)) t.same(await toolsIn(await world.forum({ tenantId })), []);
  t.equal((await use(forum, "shop__find")).output, "found");
  t.same([...new Set(mcp.requests.map(({ headers }) => headers.key))], ["wrong", "right"]);
  t.match(warnings(), [{ detail: /threw Error/ }, { detail: /valid headers/ }, { reason: "answered with HTTP 401" }]);
  t.notMatch(JSON.stringify(world.logs), "secret");
});

t.test("headers do not follow a redirect to another server", async (t) => {
  const [mcp, elsewhere] = [await startMcpServer(t, {}), await startMcpServer(t, { find: readOnly() })];
  mcp.intercept = () => Response.redirect(elsewhere.url, 307);
  const { forum, warnings } = await createScene(t, { url: mcp.url, headers });
  t.same(await toolsIn(forum), []);
  t.same(elsewhere.requests, []);
  t.match(warnings(), [{ reason: "answered with HTTP 307" }]);
});
