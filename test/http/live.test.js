import { randomUUID } from "node:crypto";
import { once } from "node:events";
import t from "tap";
import { DraftWriter } from "../../dist/capabilities/drafts/draft-writer.js";
import { ModelError } from "../../dist/index.js";
import { createFolder, spawnYoke } from "../support/cli.js";
import { advanceClock } from "../support/clock.js";
import { openEvents } from "../support/events.js";
import { serve } from "../support/server.js";
import { until } from "../support/until.js";
import { call, createWorld, latch, text } from "../support/world.js";

const world = await createWorld(t);
const server = await serve(t, world);
const { api } = server;

let script;
const model = (request) => script(request);
const lookup = { description: "Looks up", input: { type: "object" }, execute: async () => "SECRET result" };
const agent = { model, tools: ["lookup"] };
await world.worker({ agents: { agent, quiet: { ...agent, forward: "final" } }, tools: { lookup } });

const chunks = () => world.db.query("select * from yoke_private.draft_chunks");
const drafted = (stream) =>
  stream
    .all("draft")
    .map(({ text }) => text)
    .join("");
const story = (stream) =>
  stream.events.map(({ event }) => event).filter((event, index, all) => event !== "turns" && event !== all[index - 1]);
const seqs = (stream) => stream.all("message").map(({ seq }) => seq);

async function watched(t, options) {
  const forum = await world.forum(options);
  const ada = await server.asActor(forum.user.actor.id);
  return { forum, ada, stream: await openEvents(t, ada, forum.id) };
}

t.test("a stream that keeps reconnecting while others post sees each message once, in order", async (t) => {
  const forum = await world.forum({ agents: [] });
  const apis = [api, (await serve(t, world)).api];
  const posting = Promise.all(
    [0, 1, 2].map(async () => {
      for (let count = 0; count < 80; count++) await forum.say("hi");
    }),
  );
  const seen = [];
  for (let round = 0; seen.length < 240; round++) {
    const headers = { "last-event-id": seen.at(-1) ?? "" };
    const stream = await openEvents(t, apis[round % 2], forum.id, { headers, query: "?afterSeq=0" });
    await stream.first("message");
    stream.close();
    seen.push(...stream.events.slice(0, 17).map(({ id }) => id));
  }
  await posting;
  const expected = Array.from({ length: 240 }, (_, index) => index + 1);
  t.same(seen, expected.map(String));

  const whole = await openEvents(t, api, forum.id);
  await whole.first("message", ({ seq }) => seq === 240);
  t.same(seqs(whole), expected, "a long history comes whole");
});

t.test("a branch's stream has its ancestors up to the fork, then only its own messages", async (t) => {
  const forum = await world.forum({ agents: [] });
  const branch = await forum.conversations.createBranch(forum.id, (await forum.say("1")).id);
  await forum.say("2");
  const stream = await openEvents(t, api, forum.id, { query: `?branchId=${branch.id}` });
  await forum.say("3");
  await forum.say("4", { branchId: branch.id });
  await stream.first("message", ({ seq }) => seq === 4);
  t.same(seqs(stream), [1, 4]);
  t.equal((await api.get(`/conversations/${forum.id}/events?branchId=${forum.id}`)).status, 404);
});

t.test("viewers are told of an erasure, also one that happened while they were away", async (t) => {
  const { forum, ada, stream } = await watched(t, { agents: [] });
  const { id } = await forum.say("oops");
  await stream.first("message");
  await forum.conversations.eraseMessage(id);
  t.same(await stream.first("erased"), { seqs: [1] });
  const resumed = await openEvents(t, ada, forum.id, { headers: { "last-event-id": "1" } });
  t.same(await resumed.first("erased"), { seqs: [1] });
});

t.test("a stream ends, and says why, when its viewer may see no more", async (t) => {
  const forum = await world.forum({ agents: [] });
  const doomed = await world.forum({ agents: [] });
  const bo = await forum.join("Bo");
  const { keys } = forum.tenant;
  const { id: keyId, key } = await keys.create();
  const cases = {
    "the viewer leaves": [await server.asActor(bo.actor.id), forum, "YK403"],
    "the key is revoked": [server.as(key), forum, "YK401"],
    "the token's key is revoked": [server.as((await keys.mintToken(keyId, forum.user.actor.id)).token), forum, "YK401"],
    "the token expires": [await server.asActor(forum.user.actor.id, { lifetimeMs: 777_000 }), forum, "YK401"],
    "the forum is deleted": [api, doomed, "YK404"],
  };
  const streams = await Promise.all(Object.values(cases).map(([as, { id }]) => openEvents(t, as, id)));
  const staying = await openEvents(t, api, forum.id);
  await forum.conversations.leaveParticipant(bo.stint.id);
  await forum.say("after Bo left");
  await keys.revoke(keyId);
  await advanceClock(world.db, "777 seconds");
  await forum.conversations.delete(doomed.id);

  for (const [index, [name, [, , code]]] of Object.entries(cases).entries()) {
    await streams[index].ended;
    t.match(streams[index].events.at(-1), { event: "end", data: { error: { code } } }, name);
  }
  t.same(seqs(streams[0]), [], "nothing posted after leaving gets through");
  await forum.say("still here");
  t.ok(await staying.first("message", ({ seq }) => seq === 2));
});

t.test("a stream outlasts the loss of its connections, and ends cleanly when the server stops", async (t) => {
  const own = await createWorld(t);
  const stopping = await serve(t, own, { shutdownGraceMs: 60_000 });
  const forum = await own.forum({ agents: [] });
  const stream = await openEvents(t, stopping.api, forum.id);
  await forum.say("before");
  await stream.first("message");
  const cut = await own.db.query(
    "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and application_name = 'yoke serve'",
  );
  t.ok(cut.length > 0);
  await forum.say("after");
  await stream.first("message", ({ seq }) => seq === 2);
  await stopping.stop();
  t.equal(await stream.ended, undefined);
  t.same(story(stream), ["message"], "with no `end`, so that the reader connects again");
});

t.test("viewers on any server get each step's text as it is written, and nothing else", async (t) => {
  const { forum, stream } = await watched(t);
  const second = await serve(t, world);
  const joined = latch();
  script = async ({ messages, onText }) => {
    if (messages.at(-1).role !== "tool") {
      onText("Looking.");
      await stream.first("draft");
      return {
        parts: [
          { type: "reasoning", text: "SECRET thought" },
          ...text("Looking.").parts,
          call("lookup", { q: "SECRET" }),
        ],
      };
    }
    onText("Found \uD83D");
    await joined;
    onText("\uDE00 it");
    await stream.first("draft", ({ text }) => text.endsWith("it"));
    return text("Found 😀 it.");
  };
  await forum.say("hi");
  await stream.first("draft", ({ text }) => text === "Found ");
  const late = await openEvents(t, second.api, forum.id);
  t.match(await late.first("draft"), { offset: 0, text: "Found ", participantId: forum.agent.id });
  joined.resolve();
  for (const viewer of [stream, late]) await viewer.first("message", ({ seq }) => seq === 3);

  t.equal(drafted(stream), "Looking.Found 😀 it");
  t.same(story(stream), ["message", "draft", "draft-end", "message", "draft", "draft-end", "message"]);
  t.same(
    stream.all("draft-end").map(({ messageId }) => messageId),
    (await forum.messages()).slice(1).map(({ id }) => id),
  );
  t.notMatch(JSON.stringify(stream.events), /SECRET|lookup/);
  t.ok(stream.all("turns").some(({ turns }) => turns[0]?.status === "running"));
  await stream.first("turns", ({ turns }) => turns.length === 0);
  await until(async () => (await chunks()).length === 0);
});

t.test("a draft stays up while its message is held on the way to the forum", async (t) => {
  const { forum, stream } = await watched(t);
  script = async ({ onText }) => {
    onText("Held");
    await stream.first("draft");
    await world.db.query("alter table yoke.messages add constraint jam check (in_monologue) not valid");
    return text("Held");
  };
  await forum.say("hi");
  await stream.first("turns", ({ turns }) => turns.length === 0);
  const [row] = await until(async () => (await forum.tenant.setAside.list()).at(0) && forum.tenant.setAside.list());
  t.same(stream.all("draft-end"), []);
  await world.db.query("alter table yoke.messages drop constraint jam");
  await forum.tenant.setAside.retry(row.id).catch(() => {});
  t.type((await stream.first("draft-end")).messageId, "string");
});

for (const [kind, error] of [
  ["is retried", new ModelError("transient", "overloaded")],
  ["overflows the window", new ModelError("overflow", "too long")],
  ["fails", new ModelError("permanent", "refused")],
]) {
  t.test(`a draft is withdrawn when its step ${kind}`, async (t) => {
    const { forum, stream } = await watched(t);
    script = async ({ onText }) => {
      onText("Wrong");
      await stream.first("draft");
      script = async ({ onText }) => {
        await stream.first("draft-end");
        onText?.("Right");
        await stream.first("draft", ({ text }) => text === "Right");
        return text("Right");
      };
      throw error;
    };
    await forum.say("hi");
    await stream.first("message", ({ seq }) => seq === 2);
    t.same(stream.all("draft-end")[0], { id: stream.all("draft")[0].id, messageId: null });
    t.same(
      stream.all("draft").map(({ offset, text }) => [offset, text]),
      kind === "fails"
        ? [[0, "Wrong"]]
        : [
            [0, "Wrong"],
            [0, "Right"],
          ],
    );
  });
}

t.test("a draft is withdrawn when its turn is cancelled", async (t) => {
  const { forum, stream } = await watched(t);
  script = async ({ onText, signal }) => {
    onText("Never mind");
    await once(signal, "abort");
  };
  await forum.say("hi");
  await forum.tenant.turns.cancel((await stream.first("draft")).turnId);
  t.match(await stream.first("draft-end"), { messageId: null });
});

t.test("a draft is withdrawn when its worker dies, though no other takes over", async (t) => {
  const own = await createWorld(t);
  const forum = await own.forum();
  const stream = await openEvents(t, (await serve(t, own)).api, forum.id);
  const config = `export default { agents: { agent: { model: ({ onText }) => new Promise(() => onText("Half")) } } };`;
  const worker = spawnYoke(t, ["worker"], {
    env: { DATABASE_URL: own.db.url },
    cwd: createFolder(t, { "yoke.config.mjs": config }),
  });
  await forum.say("hi");
  await stream.first("draft");
  worker.child.kill("SIGKILL");
  await once(worker.child, "exit");
  await advanceClock(own.db, "10 seconds");
  t.match(await stream.first("draft-end"), { messageId: null });
});

t.test("summaries, and agents that forward only their final text, have no drafts", async (t) => {
  const offered = [];
  const appended = [];
  const { open } = DraftWriter.prototype;
  t.capture(DraftWriter.prototype, "open", function (turn) {
    return { ...open.call(this, turn), append: (delta) => appended.push(delta) };
  });
  script = async ({ onText, purpose = "step" }) => {
    const before = appended.length;
    onText("Done");
    offered.push([purpose, appended.length > before]);
    return text("Done");
  };
  await (await watched(t, { agents: ["quiet"] })).forum.ask("hi");
  const { forum } = await watched(t);
  for (const word of ["one", "two"]) await forum.ask(word);
  await forum.tenant.agents.compact(forum.id, forum.agent.actorId);
  await world.settled();
  t.same(offered, [
    ["step", false],
    ["step", true],
    ["step", true],
    ["summary", false],
  ]);
});

t.test("a draft is stored only once someone watches, and never notifies", async (t) => {
  const [unwatched, control] = [await world.forum(), await watched(t)];
  const finish = latch();
  const writers = [];
  script = async ({ onText }) => {
    onText("Early ");
    writers.push(onText);
    await finish;
    return text("Early words");
  };
  await unwatched.say("hi");
  await until(() => writers.length === 1);
  await control.forum.say("hi");
  await control.stream.first("draft");
  t.notOk((await chunks()).some((chunk) => chunk.forum_id === unwatched.id));

  const listener = await world.db.connect();
  const notified = [];
  listener.on("notification", ({ payload }) => notified.push(payload));
  await listener.query("listen yoke_stream; listen yoke_wake");
  const stream = await openEvents(t, api, unwatched.id);
  await stream.first("draft");
  writers[0]("words");
  await stream.first("draft", ({ offset }) => offset > 0);
  t.equal(drafted(stream), "Early words");
  await listener.query("unlisten *");
  t.same(notified, []);

  await unwatched.conversations.delete(unwatched.id);
  t.notOk(
    (await chunks()).some((chunk) => chunk.forum_id === unwatched.id),
    "deleting the forum deletes its draft",
  );
  finish.resolve();
});

t.test("a worker's drafts share a statement, and a quick or silent step sends none", async (t) => {
  const statements = [];
  const db = {
    query(config) {
      statements.push(JSON.parse(config.values[0]).map(({ text }) => text));
      return world.db.pool.query(config);
    },
  };
  const writer = new DraftWriter(db, console);
  const [silent, quick, ...slow] = [1, 2, 3, 4].map(() => writer.open({ turnId: randomUUID(), conversation: {} }));
  quick.append("Quick");
  for (const draft of [silent, quick]) draft.close();
  for (const draft of slow) for (const word of ["Slow ", "words"]) draft.append(word);
  await until(() => statements.length >= 2);
  for (const draft of slow) draft.close();
  t.same(statements[0], ["Slow words", "Slow words"]);
  t.same(statements[1], ["", ""], "once nobody is known to watch, it only asks");
});
