// No unreviewed word gets out, whatever happens around the step.
import { fileURLToPath } from "node:url";
import t from "tap";
import { webhookBridge } from "../../dist/index.js";
import { spawnYoke } from "../support/cli.js";
import { openEvents } from "../support/events.js";
import { createHold } from "../support/scenario.js";
import { serve } from "../support/server.js";
import { until } from "../support/until.js";
import { startWebhookReceiver } from "../support/webhook-receiver.js";
import { call } from "../support/world.js";
import { createStage, say } from "./scene.js";

t.setTimeout(180_000);
const { world, db, open } = await createStage(t);
const { api } = await serve(t, world);
const redact = ({ text }) => ({ action: "replace", text: text.replace("4111", "****") });
const redactInSql = "jsonb_build_object('action', 'replace', 'text', replace(context ->> 'text', '4111', '****'))";

t.test("a step that may be stopped has no draft, while another's does", async (t) => {
  const writing = createHold();
  let count = 0;
  async function model({ onText, context }) {
    onText?.(`${context.agent} 4111`);
    count++;
    await writing.wait();
    return { parts: [say("Card 4111")] };
  }
  const agents = {
    reviewed: { model, review: redact },
    held: { model, forward: "held" },
    none: { model, forward: "none" },
    // Its draft shows that the others would have been seen by now.
    plain: { model: async (request) => until(() => count === 3).then(() => model(request)) },
  };
  await open(t, undefined, {}, { file: { agents } });
  const forum = await world.forum({ agents: Object.keys(agents) });
  const viewer = await openEvents(t, api, forum.id);
  await forum.say("hi");
  await viewer.first("draft");
  t.same(
    viewer.all("draft").map(({ text }) => text),
    ["plain 4111"],
  );
  t.same(await db.query("select distinct text from yoke_private.draft_chunks"), [{ text: "plain 4111" }]);
  writing.release();
  await world.settled();
});

t.test("a webhook gets no stopped or changed text, even one that asks for monologues", async (t) => {
  const receiver = await startWebhookReceiver(t);
  const bridges = { hook: webhookBridge({ ...receiver.options, tenantId: "acme", includeMonologues: true }) };
  const verdicts = [{ action: "retry", feedback: "No" }, redact({ text: "Card 4111" }), { action: "hold" }];
  const script = () => [say("Card 4111"), call("act")];
  const review = () => verdicts.shift() ?? { action: "block" };
  const scene = await open(t, script, { review }, { file: { bridges } });
  await scene.forum.say("hi");
  await scene.replies.release((await scene.held()).id, { decidedBy: "Sam", text: "Edited" });
  await until(() => receiver.received.some(({ type }) => type === "agent.turn.failed"));
  await world.settled();
  const sent = JSON.stringify(receiver.received);
  for (const words of ["Card ****", "Edited", "acted", "agent.reply.held"]) t.match(sent, words);
  t.notMatch(sent, "Card 4111");
  await scene.worker.stop();
  await db.query("delete from yoke_private.subscriptions");
});

t.test("a review that is bound during a step withdraws its draft, and the step is taken again", async (t) => {
  const writing = createHold();
  async function script({ onText, messages }) {
    if (messages.at(-1).role === "tool") return "Done";
    onText?.("Card ");
    await writing.wait();
    onText?.("4111");
    return [say("Card 4111"), call("act")];
  }
  const { forum, runs, ...scene } = await open(t, script);
  const viewer = await openEvents(t, api, forum.id);
  await forum.say("hi");
  await viewer.first("draft");
  await scene.bind("review", redactInSql);
  t.match(await viewer.first("draft-end"), { messageId: null });
  writing.release();
  t.same(await scene.texts(), ["hi", "Card ****", "Done"]);
  t.equal(runs.length, 1);
  t.notMatch(JSON.stringify(viewer.events), /"(Card )?4111"/);
});

t.test("a review that is swapped or dropped while another runs is heeded as it then stands", async (t) => {
  let meanwhile;
  async function review() {
    await meanwhile();
    return { action: "send" };
  }
  const { forum, model, ...scene } = await open(t, () => "Card 4111", { review });
  await scene.bind("review", `'{"action": "send"}'`);
  meanwhile = () => scene.bind("review", redactInSql);
  t.equal(await forum.ask("one"), "Card ****");
  meanwhile = () => world.yoke.hooks.drop(scene.name, "review");
  t.equal(await forum.ask("two"), "Card 4111");
  t.equal(model.requests.length, 2);
});

t.test(
  "in a rolling deploy that adds a review, the old worker answers no more, until the new one is gone",
  async (t) => {
    const writing = createHold();
    const { forum, name, model, ...scene } = await open(t, () => writing.wait().then(() => "Old 4111"));
    await forum.say("one");
    await writing.reached;
    const fresh = await scene.start({
      agents: { [name]: { model: async () => ({ parts: [say("New 4111")] }), review: redact } },
    });
    writing.release();
    t.same(await scene.texts(), ["one", "New ****"]);
    for (const post of ["two", "three"]) t.equal(await forum.ask(post), "New ****");
    t.equal(model.requests.length, 1, "the old worker wastes no further model call");
    await fresh.stop();
    t.equal(await forum.ask("four"), "Old 4111");
  },
);

t.test("a review in the file of a worker for one tenant does not hold up the others", async (t) => {
  const { forum, name, ...scene } = await open(t, () => "Card 4111");
  await scene.start({ agents: { [name]: { model: "demo", review: redact } } }, { onlyTenantId: "dev" });
  t.equal(await forum.ask("hi"), "Card 4111");
});

t.test("workers that are killed in each hook and during a hold lose and double nothing", async (t) => {
  const forum = await world.forum({ agents: ["fragile"] });
  const config = fileURLToPath(new URL("yoke.config.js", import.meta.url));
  const spawn = (STOP_AT = "") =>
    spawnYoke(t, ["worker", "--config", config], { env: { DATABASE_URL: world.db.url, STOP_AT } });
  await forum.say("hi");
  for (const place of ["prepare", "review"]) {
    const worker = spawn(place);
    await worker.waitFor(new RegExp(`reached ${place}`));
    worker.child.kill("SIGKILL");
    t.equal((await forum.monologue()).length, 1, place);
  }
  const worker = spawn();
  const reply = await until(async () => (await forum.tenant.replies.listHeld({ conversationId: forum.id }))[0]);
  worker.child.kill("SIGKILL");
  await until(() => worker.child.signalCode);
  t.same(await forum.texts(), ["hi"]);
  await forum.tenant.replies.release(reply.id, { decidedBy: "Sam", text: "Edited" });
  await world.worker({});
  await world.settled();
  t.same(await forum.texts(), ["hi", "Edited"]);
  t.match(await forum.turns(), [{ status: "done", steps: 1 }]);
});
