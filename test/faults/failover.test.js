import t from "tap";
import { createClient, textOf, webhookBridge } from "../../dist/index.js";
import { disposableSettings, startCluster } from "../support/cluster.js";
import { createDatabase, urlWith } from "../support/database.js";
import { openEvents } from "../support/events.js";
import { messageText } from "../support/messages.js";
import { startReplica } from "../support/replica.js";
import { serve } from "../support/server.js";
import { startProxy } from "../support/tcp-proxy.js";
import { until } from "../support/until.js";
import { startWebhookReceiver } from "../support/webhook-receiver.js";
import { createWorld, latch, text } from "../support/world.js";

t.jobs = 4;

/** Answers with all that it was told, and waits for `held` when the last of that is a question. */
function recitingAgent(held) {
  const asked = [];
  async function model({ instructions, messages }) {
    const heard = messages.filter(({ role }) => role === "user").map(messageText);
    asked.push(heard.at(-1));
    if (heard.at(-1).endsWith("?")) await held;
    return text(`${instructions}: ${heard.join(" / ")}`);
  }
  return { asked, config: { agents: { agent: { model, instructions: "file" } } } };
}

/** A world whose every connection goes through `proxy`, on a cluster of its own. */
async function worldOn(t, settings) {
  const cluster = await startCluster(t, { settings });
  const proxy = await startProxy(t, cluster.url);
  // The world's database is dropped wherever the proxy then leads, so a replica must outlast it.
  const lastly = [];
  t.teardown(() => Promise.all(lastly.map((action) => action())));
  const replicate = () => startReplica({ teardown: (action) => lastly.push(action) }, cluster, { settings });
  const world = await createWorld(t, { server: proxy.url });
  const isUp = () => world.db.query("select").catch(() => false);
  /** Posts as soon as the client's connections have been replaced. */
  const say = (forum, words) => until(() => forum.say(text(words, { clientMsgId: words })).catch(() => false));
  const reply = (forum, count) =>
    until(async () => (await forum.texts().catch(() => [])).at(count - 1), { intervalMs: 100 });
  return { ...world, proxy, replicate, isUp, say, reply };
}

t.test("after a failover to a replica that is behind, with everything left running", async (t) => {
  const world = await worldOn(t, disposableSettings);
  const { proxy, say, reply } = world;
  const held = latch();
  const { asked, config } = recitingAgent(held);
  const [cached, running, defined, watched] = await Promise.all(
    ["cached", "running", "defined", "watched"].map((tenantId) =>
      world.forum({ tenantId, agents: tenantId === "watched" ? [] : ["agent"] }),
    ),
  );
  const server = await serve(t, world, { tenantId: "watched" });
  await running.say("hello");
  await watched.say("kept");
  const replica = await world.replicate();
  await replica.catchUp();
  replica.detach();

  // From here to the failover, all is lost.
  await running.say("transfer 100?");
  const receiver = await startWebhookReceiver(t);
  const crm = webhookBridge({ ...receiver.options, tenantId: "watched" });
  await world.worker({ ...config, bridges: { crm } });
  await cached.ask("transfer 100");
  await defined.tenant.agents.create("agent", { instructions: "lost" });
  await defined.ask("hello");
  await until(() => asked.includes("transfer 100?"));
  const lostKey = server.as((await watched.tenant.keys.create()).key);
  const streams = [await openEvents(t, server.api, watched.id), await openEvents(t, lostKey, watched.id)];
  const seen = [];
  const watching = (async () => {
    for await (const { seq, body } of watched.conversations.watch(watched.id, {
      viewerActorId: watched.user.actor.id,
    })) {
      if (seen.push(`${seq} ${textOf(body)}`) === 4) return;
    }
  })();
  await watched.say("lost");
  await until(() => seen.length === 2 && streams.every((stream) => stream.all("message").length === 2));

  // The seqs and versions are used again before anything that was left running can look.
  proxy.refuse();
  await replica.promote();
  const direct = createClient({ databaseUrl: urlWith(replica.url, { pathname: world.db.name }) });
  t.teardown(() => direct.close());
  const post = ({ tenantId, id, user }, words) =>
    direct.tenant(tenantId).conversations.postMessage(id, text(words), { authorParticipantId: user.stint.id });
  await post(watched, "in its place");
  await post(watched, "after");
  await post(cached, "do NOT transfer");
  await post(cached, "I mean it");
  await post(cached, "answer me");
  await post(running, "do NOT transfer");
  await direct.tenant("defined").agents.create("agent", { instructions: "new" });
  await post(defined, "hello");
  proxy.redirect(replica.url);
  proxy.mend();

  await t.test("a prompt is what the database holds", async (t) => {
    t.equal(await reply(cached, 4), "file: do NOT transfer / I mean it / answer me");
  });
  await t.test("a step that rests on lost commits is not stored, though its fence is used again", async (t) => {
    held.resolve();
    t.equal(await reply(running, 3), "file: hello / do NOT transfer");
  });
  await t.test("an agent's definition is read again, though its version is the same", async (t) => {
    t.equal(await reply(defined, 2), "new: hello");
  });
  await t.test("a watch goes on from the last message that was kept", async (t) => {
    await until(() => seen.at(-1).endsWith("after"));
    t.same(seen, ["1 kept", "2 lost", "2 in its place", "3 after"]);
    await watching;
  });
  await t.test("a stream says what was lost, and goes on from there", async (t) => {
    await streams[0].first("message", ({ seq }) => seq === 3);
    t.same(
      streams[0].events.map(({ event, id, data }) => `${id} ${event === "message" ? textOf(data.body) : event}`),
      ["1 kept", "2 lost", "1 lost", "2 in its place", "3 after"],
    );
  });
  await t.test("a key that was lost ends its stream", async (t) => {
    t.match(await streams[1].first("end"), { error: { code: "YK401" } });
  });
  await t.test("a bridge whose subscription was lost has it again", async (t) => {
    await say(watched, "for the bridge");
    t.ok(
      await until(() => receiver.received.some((event) => JSON.stringify(event).includes("for the bridge")), {
        timeoutMs: 15_000,
      }),
    );
  });
});

t.test("connections that are left on a read-only old primary are replaced", async (t) => {
  const world = await worldOn(t, disposableSettings);
  const { proxy } = world;
  const forum = await world.forum();
  await world.worker(recitingAgent().config);
  const server = await serve(t, world);
  const replica = await world.replicate();
  await replica.catchUp();
  replica.detach();
  await forum.ask("transfer 100");
  t.equal((await server.api.get("/conversations")).status, 200);

  await replica.promote();
  const direct = createClient({ databaseUrl: urlWith(replica.url, { pathname: world.db.name }) });
  t.teardown(() => direct.close());
  await direct.tenant("acme").keys.revoke(server.keyId);
  const old = await world.db.connect();
  proxy.redirect(replica.url);
  await old.query("alter system set default_transaction_read_only = on");
  await old.query("select pg_reload_conf()");

  // It only reads, so no refused write tells it. Asked this often, its connections never close for being idle.
  t.ok(await until(async () => (await server.api.get("/conversations")).status === 401, { timeoutMs: 15_000 }));
  await world.say(forum, "do NOT transfer");
  t.equal(await world.reply(forum, 2), "file: do NOT transfer");
});

t.test("a crash that loses asynchronous commits voids only the steps that rest on them", async (t) => {
  const settings = { ...disposableSettings, wal_writer_delay: "10s", bgwriter_lru_maxpages: 0, autovacuum: false };
  const world = await worldOn(t, settings);
  const held = latch();
  const { asked, config } = recitingAgent(held);
  const [kept, lost] = [await world.forum(), await world.forum()];
  await world.db.query(`alter database ${world.db.name} set synchronous_commit = off`);
  await world.worker(config);
  await kept.say("kept?");
  await until(() => asked.length === 1);
  await lost.ask("hello");

  // With its writer stopped, the log stays in memory.
  const app = await world.db.connect();
  await app.query("checkpoint");
  const { pid } = await world.db.one("select pid from pg_stat_activity where backend_type = 'walwriter'");
  process.kill(pid, "SIGSTOP");
  const { conversations } = world.yoke.tenant("acme", { db: app });
  await conversations.postMessage(lost.id, text("transfer 100?"), { authorParticipantId: lost.user.stint.id });
  await until(() => asked.includes("transfer 100?"));
  process.kill(pid, "SIGKILL");
  await until(() => app.query("select").then(() => false, Boolean));
  await until(world.isUp);

  await world.say(lost, "do NOT transfer");
  await world.say(lost, "I mean it");
  held.resolve();
  t.equal(await world.reply(kept, 2), "file: kept?");
  t.equal(asked.filter((words) => words === "kept?").length, 1, "a step that rests on what was kept is not repeated");
  await until(async () => (await lost.texts()).at(-1).endsWith("/ I mean it"));
  t.notMatch((await lost.texts()).join(), "transfer 100");
});

t.test("a worker notices that an earlier copy has taken its database's place", async (t) => {
  const admin = await createDatabase(t, { migrated: false });
  const proxy = await startProxy(t, admin.url);
  const world = await createWorld(t, { server: proxy.url });
  const { name } = world.db;
  const forum = await world.forum();
  await world.worker(recitingAgent().config);
  async function whileClosed(...statements) {
    proxy.refuse();
    for (const statement of statements) await admin.query(statement);
    proxy.mend();
    await until(() => forum.texts().catch(() => false));
  }

  await whileClosed(`create database ${name}_copy template ${name}`);
  await until(() => forum.say("transfer 100").catch(() => false));
  await until(async () => (await forum.texts().catch(() => [])).length === 2);
  await whileClosed(`drop database ${name} with (force)`, `alter database ${name}_copy rename to ${name}`);
  const app = await world.db.connect();
  const { conversations } = world.yoke.tenant("acme", { db: app });
  await app.query("begin");
  for (const words of ["do NOT transfer", "I mean it"]) {
    await conversations.postMessage(forum.id, text(words), { authorParticipantId: forum.user.stint.id });
  }
  await app.query("commit");
  const reply = await until(async () => (await forum.texts().catch(() => []))[2]);
  t.equal(reply, "file: do NOT transfer / I mean it");
});
