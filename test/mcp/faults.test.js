import { once } from "node:events";
import { inputRequired } from "@modelcontextprotocol/server";
import t from "tap";
import { until } from "../support/until.js";
import { latch } from "../support/world.js";
import { readOnly, says, startMcpServer } from "./http-server.js";
import { createScene, toolsIn, use } from "./scene.js";

const find = readOnly(() => says("found"));
const failure = (output) => ({ isError: true, output });

t.test("a server that is down stops neither the worker nor the agent, and is used when it is back", async (t) => {
  const mcp = await startMcpServer(t, { find });
  await mcp.stop();
  const { forum, world, warnings } = await createScene(t, { url: `${mcp.url}?key=secret`, refreshMs: 1 });
  t.same(await toolsIn(forum), []);
  t.match(warnings(), [{ server: "shop", reason: "could not be reached (ECONNREFUSED)" }]);
  await mcp.start();
  t.same(await toolsIn(forum), ["shop__find"]);

  await mcp.stop();
  t.same(await toolsIn(forum), ["shop__find"], "its last list stays");
  t.match(await use(forum, "shop__find"), failure(/^The tool did not run, because the MCP server "shop" could not be/));
  await mcp.start();
  t.equal((await use(forum, "shop__find")).output, "found");
  t.notMatch(JSON.stringify([world.logs, await forum.monologue()]), "secret");
});

t.test("a step does not wait long for a list, or for headers", async (t) => {
  const released = latch();
  const mcp = await startMcpServer(t, () => released.then(() => ({ find })));
  const stuck = { url: mcp.url, listWaitMs: 50, headers: () => latch() };
  const file = { mcp: { stuck }, agent: { tools: ["shop.*", "stuck.*"] } };
  const { forum } = await createScene(t, { url: mcp.url, listWaitMs: 50 }, file);
  t.same(await toolsIn(forum), []);
  released.resolve();
  t.same(await until(async () => (await toolsIn(forum))[0]), "shop__find");
  t.equal(mcp.sent("tools/list").length, 1);
});

for (const sessions of [false, true]) {
  t.test(`each way for a call to fail costs one error result, ${sessions ? "in" : "without"} sessions`, async (t) => {
    let isCancelled = false;
    const requestedSchema = { type: "object", properties: {} };
    const tools = {
      find,
      slow: readOnly(async (_, { signal }) => {
        await once(signal, "abort");
        isCancelled = true;
        return says("late");
      }),
      asks: readOnly(() =>
        inputRequired({ inputRequests: { a: inputRequired.elicit({ message: "?", requestedSchema }) } }),
      ),
      large: readOnly(() => says("x".repeat(2 * 2 ** 20))),
      flood: readOnly(() => says("x".repeat(17 * 2 ** 20))),
      throws: readOnly(() => Promise.reject(new Error("The shelf fell"))),
      vast: readOnly(() => ({ content: [], structuredContent: { n: "<1e999999>" } })),
    };
    const mcp = await startMcpServer(t, tools, { sessions });
    const { forum } = await createScene(t, { url: mcp.url, tools: { slow: { timeoutMs: 1000 } } });
    t.match(await use(forum, "shop__asks"), failure(sessions ? /elicit/ : /asked for input from a person/));
    t.match(await use(forum, "shop__slow"), failure(/timed out after 1000 ms/));
    await until(() => isCancelled);
    t.match(await use(forum, "shop__large"), failure(/ran, but its result is too large/));
    t.match(await use(forum, "shop__flood"), failure(/more than 16 MiB/));
    t.match(await use(forum, "shop__throws"), failure(/The shelf fell/));
    t.match(await use(forum, "shop__vast"), failure(/cannot be read/));

    const typed = (body, type) => new Response(body, { headers: { "content-type": type } });
    const state = (id) =>
      Response.json({ jsonrpc: "2.0", id, result: { resultType: "input_required", requestState: "1" } });
    for (const [answer, output] of [
      [() => new Response("<html>", { status: 503 }), /HTTP 503\. The call may have taken effect/],
      [() => new Response("Slow down", { status: 429 }), /did not run.*HTTP 429/],
      [() => typed("<html>", "text/html"), /no valid answer/],
      [() => typed(": working\n\n", "text/event-stream"), /broke off its answer/],
      ...(sessions ? [] : [[state, /asked for input/]]),
    ]) {
      mcp.intercept = ({ method, id }) => (method === "tools/call" ? answer(id) : undefined);
      t.match(await use(forum, "shop__find"), failure(output));
    }
    mcp.intercept = undefined;
    t.equal((await use(forum, "shop__find")).output, "found");
    t.equal(mcp.sent("tools/call").length, sessions ? 11 : 12, "none is sent twice");
  });
}
