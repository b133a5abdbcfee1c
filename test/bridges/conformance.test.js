import t from "tap";
import { slackBridge, textOf, webhookBridge } from "../../dist/index.js";
import { createFolder, spawnYoke } from "../support/cli.js";
import { startSlack } from "../support/slack.js";
import { until } from "../support/until.js";
import { startWebhookReceiver } from "../support/webhook-receiver.js";
import { createWorld, latch, text } from "../support/world.js";

const policy = { firstDelayMs: 10, settleMs: 10 };
const factories = { slackBridge, webhookBridge };

/** Each gives a destination: how to open a forum that it hears, which texts it has, and how it refuses for good. */
const platforms = {
  async slackBridge(t, world) {
    const slack = await startSlack(t);
    const tenant = world.yoke.tenant("acme");
    return {
      server: slack.proxy,
      options: slack.options,
      secret: "xoxb-",
      refusal: { body: { ok: false, error: "channel_not_found" } },
      async open() {
        const root = await slack.write("hello");
        const thread = `${slack.team}/${root.channel}/${root.ts}`;
        const opening = { kind: "message", id: thread, at: 1, thread, user: "U1", agent: "agent" };
        await tenant.bridges.receive("out", { ...opening, parts: text(" ").parts });
        const { conversationId } = await tenant.bridges.lookup("out", thread);
        return { id: conversationId, arrived: async () => (await slack.replies(root)).map((post) => post.text) };
      },
    };
  },

  async webhookBridge(t, world) {
    const receiver = await startWebhookReceiver(t);
    return {
      server: receiver,
      options: { ...receiver.options, tenantId: "acme", types: ["conversation.message.posted"] },
      secret: receiver.options.secrets[0].slice(6),
      refusal: { status: 410 },
      async open() {
        const { id } = await world.yoke.tenant("acme").conversations.create();
        const arrived = async () => {
          if (receiver.refused.length > 0) throw new Error("The reference library refused a delivery");
          // As a receiver must, it drops the repeats of an id.
          const distinct = new Map(receiver.received.map((event) => [event.id, event.data]));
          const own = [...distinct.values()].filter((data) => data.conversationId === id && !data.message.erased);
          return own.map(({ message }) => textOf(message));
        };
        return { id, arrived };
      },
    };
  },
};

async function setUp(t, factory) {
  const world = await createWorld(t);
  const platform = await platforms[factory](t, world);
  const tenant = world.yoke.tenant("acme");
  const rowOf = (message) =>
    world.db.one("select * from yoke.deliveries where message_id = $1 and bridge = 'out'", [message.id]);
  return {
    ...{ world, platform, tenant, rowOf },
    bridge: (changes) => factories[factory]({ ...platform.options, policy: { ...policy, ...changes } }),
    reaches: (message, condition) =>
      until(async () => {
        const row = await rowOf(message);
        return (typeof condition === "string" ? row.status === condition : condition(row)) && row;
      }),
    /** Answers the first requests that carry `word` with these faults. */
    fail(word, ...faults) {
      platform.server.fault = ({ body }) => (body.includes(word) ? faults.shift() : undefined);
    },
    requestsWith: (word) => platform.server.requests.filter(({ body }) => body.includes(word)),
    async open() {
      const forum = await platform.open();
      const agent = await tenant.conversations.addParticipant(forum.id, (await tenant.agents.create("agent")).id);
      const say = (words) => tenant.conversations.postMessage(forum.id, text(words), { authorParticipantId: agent.id });
      return { ...forum, say };
    },
  };
}

async function inOneWorker(t, factory) {
  const { world, platform, tenant, bridge, open, fail, reaches, rowOf, requestsWith } = await setUp(t, factory);
  const dead = { subscription: {}, policy: { concurrency: 1 }, render: () => ["x"], send: () => latch() };
  const config = { bridges: { dead, out: bridge() } };
  await world.worker(config);

  await t.test("two workers keep each conversation's order, beside a bridge that never answers", async (t) => {
    const second = await world.worker(config);
    const forums = [await open(), await open()];
    const words = Array.from({ length: 12 }, (_, n) => `word${n}`);
    fail("word3", { status: 500 }, "reset", { status: 503 });
    let last;
    for (const word of words) last = await Promise.all(forums.map((forum) => forum.say(word)));
    for (const message of last) await reaches(message, "sent");
    for (const forum of forums) t.same(await forum.arrived(), words);
    await second.stop();
  });

  await t.test(
    "an attempt is on record before it is sent, and holds no connection or other conversation",
    async (t) => {
      const [slow, quick] = [await open(), await open()];
      const held = latch();
      fail("sluggish", held);
      const message = await slow.say("sluggish");
      const behind = await slow.say("behind");
      await until(() => requestsWith("sluggish").length);
      t.match(await rowOf(message), { status: "sending", attempts: 1, in_doubt: true });
      await reaches(await quick.say("brisk"), "sent");
      t.same(
        await world.db.query("select from pg_stat_activity where datname = current_database() and state ^@ 'idle in'"),
        [],
      );
      t.match(await rowOf(behind), { status: "pending", attempts: 0 });
      t.match(await world.db.one("select pending from yoke.backlog where stage = 'delivery:out'"), { pending: 2 });
      held.resolve();
      await reaches(behind, "sent");
      t.same(await slow.arrived(), ["sluggish", "behind"]);
    },
  );

  await t.test("a lost answer leaves one copy", async (t) => {
    const forum = await open();
    fail("unanswered", "drop");
    t.match(await reaches(await forum.say("unanswered"), "sent"), { attempts: 2, in_doubt: false, error: null });
    t.same(await forum.arrived(), ["unanswered"]);
  });

  await t.test("a permanent failure is visible, blocks nothing, and can be retried", async (t) => {
    const forum = await open();
    fail("refused", platform.refusal);
    const [refused, next] = [await forum.say("refused"), await forum.say("next")];
    await reaches(next, "sent");
    const row = await rowOf(refused);
    t.match(row, { status: "failed", attempts: 1, error: /channel_not_found|410/ });
    await t.rejects(world.yoke.tenant("other").deliveries.retry(row.id), { code: "YK404" });
    t.match(await tenant.deliveries.retry(row.id), { status: "pending" });
    await reaches(refused, "sent");
    t.same(await forum.arrived(), ["next", "refused"]);
    await t.rejects(tenant.deliveries.retry(row.id), { code: "YK409" });
  });

  await t.test("Retry-After is obeyed, and text erased meanwhile is never sent", async (t) => {
    const forum = await open();
    fail("private", { status: 429, headers: { "retry-after": "600" } });
    const [message, next] = [await forum.say("private"), await forum.say("next")];
    const row = await reaches(message, ({ retry_at }) => retry_at);
    t.equal(Math.round((row.retry_at - requestsWith("private")[0].at) / 60_000), 10);
    await world.db.query("select yoke.conversation_erase_message('acme', $1)", [message.id]);
    await tenant.deliveries.retry(row.id);
    await reaches(next, "sent");
    t.equal(requestsWith("private").length, 1);
    t.same(await forum.arrived(), ["next"]);
  });

  await t.test("deleting a conversation takes its deliveries, even one under way", async (t) => {
    const forum = await open();
    fail("doomed", "stall");
    await reaches(await forum.say("doomed"), "sending");
    await world.db.query("select yoke.conversation_delete('acme', $1)", [forum.id]);
    t.same(await world.db.query("select from yoke.deliveries where conversation_id = $1", [forum.id]), []);
  });

  await t.test("neither the log nor the deliveries hold a secret or any text", async (t) => {
    const kept = JSON.stringify([world.logs, await world.db.query("select * from yoke_private.deliveries")]);
    t.match(kept, "failed for good");
    for (const word of [platform.secret, "unanswered", "private"]) t.notOk(kept.includes(word), word);
  });

  await t.test("finished deliveries are pruned, and unfinished ones kept", async (t) => {
    await world.yoke.stream.setRetention(0);
    await world.db.query("select yoke_private.subscriptions_prune()");
    t.same(await world.db.query("select distinct bridge from yoke.deliveries"), [{ bridge: "dead" }]);
  });
}

async function acrossWorkers(t, factory) {
  const { world, platform, bridge, open, fail, reaches, rowOf, requestsWith } = await setUp(t, factory);

  await t.test("a destination that never answers times out, and is given up in the end", async (t) => {
    const worker = await world.worker({ bridges: { out: bridge({ timeoutMs: 200, giveUpAfterMs: 0 }) } });
    fail("ignored", "stall");
    const row = await reaches(await (await open()).say("ignored"), "failed");
    t.match(row, { error: "no answer in time", in_doubt: true });
    await worker.stop();
  });

  await t.test("another worker finishes what a killed one had sent without an answer", async (t) => {
    const options = JSON.stringify({ ...platform.options, policy });
    const cwd = createFolder(t, {
      "yoke.config.mjs": `import { ${factory} } from "yoke-pg"; export default { bridges: { out: ${factory}(${options}) } };`,
    });
    const forum = await open();
    fail("orphan", "hang");
    const [, next] = [await forum.say("orphan"), await forum.say("next")];
    const victim = spawnYoke(t, ["worker"], { cwd, env: { DATABASE_URL: world.db.url } });
    await until(async () => (await forum.arrived()).length);
    victim.child.kill("SIGKILL");
    const heir = await world.worker({ bridges: { out: bridge() } });
    await reaches(next, "sent");
    t.same(await forum.arrived(), ["orphan", "next"]);
    await heir.stop();
  });

  await t.test("a worker that was given up cannot send what has gone to another", async (t) => {
    const thaw = latch();
    const real = bridge();
    const frozen = { ...real, render: (delivery) => thaw.then(() => real.render(delivery)) };
    const worker = await world.worker({ bridges: { out: frozen } }, { shutdownGraceMs: 10_000 });
    const forum = await open();
    const message = await forum.say("contested");
    const { id } = await reaches(message, "sending");
    await world.worker({ bridges: { out: bridge() } });
    await world.db.query("update yoke_private.deliveries set worker_id = gen_random_uuid() where id = $1", [id]);
    await reaches(message, "sent");
    thaw.resolve();
    await worker.stop();
    t.equal(requestsWith("contested").length, 1);
    t.match(await rowOf(message), { status: "sent", attempts: 2 });
  });
}

t.jobs = 4;
for (const factory of Object.keys(platforms)) {
  t.test(`${factory} in a running worker`, (t) => inOneWorker(t, factory));
  t.test(`${factory} as workers come and go`, (t) => acrossWorkers(t, factory));
}
