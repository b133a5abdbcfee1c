import t from "tap";
import { resultsIn } from "../support/scenario.js";
import { until } from "../support/until.js";
import { createWorld, latch } from "../support/world.js";
import { readOnly, says, startMcpServer } from "./http-server.js";
import { configFor, createScene, spawnWorker, use } from "./scene.js";

const done = () => says("done");
const pendingIn = (forum) => until(async () => (await forum.tenant.tools.listApprovals({ status: "pending" }))[0]);
const approve = (forum, { id }) => forum.tenant.tools.approve(id, { decidedBy: "staff" });

t.test("a tool that is not read-only needs approval, unless the file says otherwise", async (t) => {
  const mcp = await startMcpServer(t, {
    read: readOnly(done),
    write: { run: done },
    gentle: { run: done, annotations: { destructiveHint: false, readOnlyHint: "true" } },
    secret: readOnly(done),
    pay: { run: done },
    mine: readOnly(done),
  });
  const tools = {
    mine: { approver: "requester" },
    secret: { approval: true },
    pay: { approval: ({ sum }) => sum > 10 },
  };
  const trusted = { url: mcp.url, approval: false, tools: { pay: { approval: true } } };
  const file = { mcp: { trusted }, agent: { tools: ["shop.*", "trusted.*"] } };
  const { forum, db } = await createScene(t, { url: mcp.url, tools }, file);
  const free = ["shop__read", 'shop__pay {"sum":5}', "trusted__write"];
  const held = ["shop__mine", "shop__write", "shop__gentle", "shop__secret", 'shop__pay {"sum":50}', "trusted__pay"];
  await forum.say([...free, ...held].join("\n"));
  await forum.turnWith("waiting");
  t.same(
    (await db.query("select name from yoke.approvals")).map(({ name }) => name).sort(),
    held.map((line) => line.split(" ")[0]).sort(),
  );
  t.equal(mcp.sent("tools/call").length, free.length);
});

t.test("an approved call starts while another is still running", async (t) => {
  const written = latch();
  const write = { run: () => says(`${written.resolve()}`) };
  const mcp = await startMcpServer(t, { read: readOnly(() => written.then(done)), write });
  const { forum } = await createScene(t, { url: mcp.url });
  await forum.say("shop__read\nshop__write");
  await until(() => mcp.sent("tools/call").length === 1);
  await approve(forum, await pendingIn(forum));
  await forum.turnWith("done");
  t.match(resultsIn(await forum.monologue()), [{ isError: false }, { isError: false }]);
});

t.test("a call approved under one worker runs on another, as it was shown and for whoever asked", async (t) => {
  const taking = (note) => ({ type: "object", properties: { id: { type: "integer" }, note: { default: note } } });
  const tools = { "orders/refund": { run: done, inputSchema: taking("shown") } };
  const mcp = await startMcpServer(t, tools);
  const shop = { url: mcp.url, headers: ({ requester }) => ({ person: requester.key }) };
  const { forum, world, worker, config, model } = await createScene(t, shop);
  await forum.ask("hello");
  await forum.say(`${model.requests[0].tools[0].name} {"id":9007199254740993}`);
  const approval = await pendingIn(forum);
  t.equal(approval.input.note, "shown");
  await worker.stop();

  tools["orders/refund"].inputSchema = taking("changed");
  await (await forum.join("Bob")).say("hello");
  await approve(forum, approval);
  await world.worker(config);
  await world.settled();
  const [sent, ...others] = mcp.sent("tools/call");
  t.match(sent, { text: /"arguments":\{"id":9007199254740993,"note":"shown"\}/, headers: { person: "Ada" } });
  t.equal(sent.params._meta["yoke/idempotencyKey"], approval.id);
  t.same(others, []);
});

t.test("an approved call that the server can no longer take gets an error result", async (t) => {
  const tools = { write: { run: done } };
  const mcp = await startMcpServer(t, tools);
  const { forum, world, worker, config } = await createScene(t, { url: mcp.url });
  await forum.say("shop__write");
  const approval = await pendingIn(forum);
  await worker.stop();
  delete tools.write;
  await approve(forum, approval);
  await world.worker(config);
  await forum.turnWith("done");
  t.match(resultsIn(await forum.monologue()), [{ isError: true, output: /did not run.*no longer offers it/ }]);
});

t.test("a worker whose file does not give the tool leaves its call to one whose file does", async (t) => {
  const mcp = await startMcpServer(t, { read: readOnly(done), write: { run: done } });
  const { forum, world, worker, config, model, db } = await createScene(t, { url: mcp.url });
  await forum.say("shop__write");
  const approval = await pendingIn(forum);
  await worker.stop();
  await world.worker({ agents: { agent: { model } } });
  await world.worker({ ...config, agents: { agent: { model, tools: ["shop.read"] } } });
  await approve(forum, approval);
  const parked = await until(async () => (await forum.turns()).find(({ error }) => error));
  t.match(parked, { status: "queued", error: /No running worker can take this turn.*"shop__write"/ });

  await world.worker(config);
  await forum.turnWith("done");
  t.same(await db.query("select attempts, is_error from yoke.tool_calls"), [{ attempts: 1, is_error: false }]);
  t.equal(mcp.sent("tools/call").length, 1);
});

t.test("after a worker is killed, only a call that is declared idempotent runs again", async (t) => {
  const killed = latch();
  const run = () => killed.then(done);
  const idempotent = { run, annotations: { idempotentHint: true } };
  const mcp = await startMcpServer(t, { charge: { run }, set: idempotent, doubted: idempotent, vouched: { run } });
  const tools = { doubted: { idempotent: false }, vouched: { idempotent: true } };
  const shop = { url: mcp.url, approval: false, tools };
  const world = await createWorld(t);
  const forum = await world.forum();
  const first = spawnWorker(t, world, shop);
  await forum.say("shop__charge\nshop__set\nshop__doubted\nshop__vouched");
  await until(() => mcp.sent("tools/call").length === 4);
  first.child.kill("SIGKILL");
  await first.exited;
  killed.resolve();

  await world.worker(configFor(shop));
  await forum.turnWith("done");
  const again = mcp.sent("tools/call").slice(4);
  t.same(again.map(({ params }) => params.name).sort(), ["set", "vouched"]);
  const keys = mcp.sent("tools/call").map(({ params }) => params._meta["yoke/idempotencyKey"]);
  t.equal(new Set(keys).size, 4, "under the same key");
  const outputs = resultsIn(await forum.monologue()).map(({ output }) => output.slice(0, 15));
  t.same(outputs.sort(), ["Outcome unknown", "Outcome unknown", "done", "done"]);
  t.equal((await use(forum, "shop__charge")).output, "done");
});
