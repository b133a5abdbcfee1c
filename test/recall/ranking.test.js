import t from "tap";
import { textOf } from "../../dist/index.js";
import { advanceClock } from "../support/clock.js";
import { call, createWorld, lastText, text } from "../support/world.js";

t.setTimeout(180_000);
const world = await createWorld(t);
const { db } = world;
let tenants = 0;

async function open({ tenantId = `tenant ${tenants++}`, agents = [] } = {}) {
  const forum = await world.forum({ tenantId, agents });
  const viewerActorId = forum.user.actor.id;
  const fill = (count, said = "ok") =>
    db.query("select yoke.conversation_post_message($1, $2, $3, $4) from generate_series(1, $5)", [
      tenantId,
      forum.id,
      forum.user.stint.id,
      text(said),
      count,
    ]);
  return {
    ...forum,
    fill,
    /** Posts each text where no other is its neighbour. */
    async apart(...texts) {
      for (const said of texts) await forum.say(said).then(() => fill(4));
    },
    recall: async (query, options) =>
      (await forum.conversations.recall(query, { viewerActorId, ...options })).map(({ body }) => textOf(body)),
  };
}

t.test("a rare word outweighs common ones, in any of its forms", async (t) => {
  const forum = await open();
  await forum.apart("We bought zeppelins", ...Array(9).fill("the order is late"));
  t.equal((await forum.recall("Is my zeppelin order late?"))[0], "We bought zeppelins");
  t.same(await forum.recall("What are we buying?", { maxRows: 1 }), ["We bought zeppelins"]);
  t.same(await forum.recall("submarine"), []);
  t.same(await forum.recall("?!"), []);
});

t.test("the speaker whom a question names comes first", async (t) => {
  const forum = await open();
  await (await forum.join("Bob Núñez")).say("I like tea");
  await forum.fill(4);
  await forum.apart("I like coffee", "Nunez, hello");
  t.equal((await forum.recall("What does Nunez like?"))[0], "I like tea");
  t.equal((await forum.recall("What does Ada like?"))[0], "I like coffee");
});

t.test("an answer is found by the question before it, and words side by side count more", async (t) => {
  const forum = await open();
  await forum.say("What is the wifi password?");
  await forum.apart("hunter2", "北京", "京北");
  t.same((await forum.recall("wifi password")).slice(0, 2), ["What is the wifi password?", "hunter2"]);
  t.equal((await forum.recall("北京"))[0], "北京");
});

t.test("a long message does not win by having every word", async (t) => {
  const forum = await open();
  const log = `${Array.from({ length: 5000 }, (_, n) => (n * 7919).toString(36)).join(" ")} spare key needle`;
  await forum.apart("the spare key is outside", log);
  t.equal((await forum.recall("spare key"))[0], "the spare key is outside");
  t.equal((await forum.recall("needle"))[0], log);
});

t.test("quotes and -word filter, and what only looks like them does not", async (t) => {
  const forum = await open();
  await forum.apart("red apple pie", "apple red", 'a 27" screen at -5 degrees');
  t.same(await forum.recall('which "red apple" was it'), ["red apple pie"]);
  t.same((await forum.recall('"red apple" or "apple red"')).sort(), ["apple red", "red apple pie"]);
  t.notOk((await forum.recall("apple -pies")).includes("red apple pie"));
  t.equal((await forum.recall('red apple pie -"red apple"'))[0], "apple red");
  t.match((await forum.recall('the 27" monitor, -5'))[0], "screen");
  await forum.fill(1600, "apple red");
  t.same(await forum.recall('"red apple"'), ["red apple pie"], "behind any number of near misses");
});

t.test("bad input is refused", async (t) => {
  const forum = await open({ agents: ["idle"] });
  await t.rejects(forum.recall(" "), { code: "YK400" });
  await t.rejects(forum.recall("a".repeat(501)), { code: "YK413" });
  await t.rejects(forum.recall("a", { maxRows: 0 }), { code: "YK400" });
  await t.rejects(forum.recall("a", { maxRows: 1001 }), { code: "YK413" });
  await t.rejects(forum.recall("a", { branchId: forum.id }), { code: "YK400" });
  await t.rejects(forum.recall("a", { conversationId: (await open()).id }), { code: "YK404" });
  const inMonologue = { viewerActorId: forum.agent.actorId, conversationId: forum.agent.metadata.monologueId };
  await t.rejects(forum.recall("a", inMonologue), { code: "YK400" });
  await forum.conversations.leaveParticipant(forum.agent.id);
  t.same(await forum.recall(`${"\ufdfa".repeat(400)} 99 may 0000 ' \\ & :* 2030-99-99`), []);
});

t.test("in a long history, old messages are found by a rare word or by common words together", async (t) => {
  const forum = await open();
  await forum.apart("the zeppelin left", "parcel refund");
  for (let round = 0; round < 10; round++) await forum.fill(150, "parcel").then(() => forum.fill(150, "refund"));
  t.equal((await forum.recall("zeppelin parcel"))[0], "the zeppelin left");
  t.ok((await forum.recall("parcel refund")).includes("parcel refund"));

  const client = await db.connect();
  await client.query("begin");
  await client.query("select from yoke.conversation_recall($1, $2, 'parcel')", [forum.tenantId, forum.user.actor.id]);
  const { rows } = await client.query("select pg_stat_get_xact_tuples_returned('yoke.messages_words'::regclass) as n");
  await client.query("commit");
  t.ok(rows[0].n > 0 && rows[0].n < 800, `and of a word's 1,500 entries, ${rows[0].n} are read`);
});

t.test("a viewer in very many forums finds its own, and no child's", async (t) => {
  const forum = await open();
  await forum.say("needle shared");
  const { id: child } = await db.one("select id from yoke.conversation_create_child($1, $2)", [
    forum.tenantId,
    forum.id,
  ]);
  const bob = await forum.join("Bob");
  const stint = await forum.conversations.addParticipant(child, bob.actor.id);
  await forum.conversations.postMessage(child, text("needle child"), { authorParticipantId: stint.id });
  await (await open({ tenantId: forum.tenantId })).say("needle private");
  const asBob = { viewerActorId: bob.actor.id };
  await (await open()).fill(200, "pin");
  await forum.apart("ok", "ok");
  await forum.say("pin shared");
  for (const added of [0, 60, 450]) {
    await db.query(
      `select from generate_series(1, $3) n, yoke.conversation_create($1, key => $3 || ' ' || n) c,
         yoke.conversation_add_participant($1, c.id, $2) p, yoke.conversation_post_message($1, c.id, p.id, $4)`,
      [forum.tenantId, bob.actor.id, added, text("ok")],
    );
    t.same(await forum.recall("needle", asBob), ["needle shared", "ok", "ok"]);
    t.equal((await forum.recall("pin today", asBob))[0], "pin shared", "behind another tenant's matches");
  }
  t.same(await forum.recall("needle", { ...asBob, conversationId: child }), ["needle child"]);
});

t.test("search_history gives the best match first, with its neighbours, which erasure reaches", async (t) => {
  const outputs = [];
  async function model(request) {
    const { role, body } = request.messages.at(-1);
    if (role !== "tool") return { parts: [call("search_history", { query: lastText(request).replaceAll("_", "") })] };
    outputs.push(body.parts[0].output);
    return text("done");
  }
  const forum = await open();
  await forum.say(`${"x ".repeat(900)}a DEVOLUÇÃO ${"y ".repeat(900)}`);
  await forum.say("What is the door code?");
  const { id } = await forum.say("It is 4921");
  await forum.say("shut the door");
  const agent = await forum.conversations.addParticipant(forum.id, (await forum.tenant.agents.create("agent")).id);
  await world.worker({ agents: { agent: { model, tools: ["search_history"] } } });
  await forum.ask("which d_oor c_ode");
  t.match(outputs[0].matches, {
    length: 2,
    0: { text: "What is the door code?", at: /^\d{4}-/, around: { next: { text: "It is 4921", from: /^Ada/ } } },
  });
  await forum.ask("dev_olucao");
  t.match(outputs[1].matches, [{ text: /^…[x ]+a DEVOLUÇÃO [y ]+…$/ }]);
  await forum.conversations.eraseMessage(id);
  t.notMatch(JSON.stringify((await forum.monologue(agent)).map(({ body }) => body)), "is 4921");
});

t.test("a date in the question favours what was said then", async (t) => {
  const forum = await open();
  const first = await forum.say("lunch was soup");
  await forum.fill(4);
  await advanceClock(db, "40 days");
  await forum.fill(1600, "lunch was rice");
  const day = first.createdAt.toISOString().slice(0, 10);
  t.equal((await forum.recall("What was lunch?"))[0], "lunch was rice");
  t.equal((await forum.recall(`What was lunch on ${day}?`))[0], "lunch was soup");
  t.ok((await forum.recall(`What did we discuss on ${day}?`)).includes("lunch was soup"));

  const client = await db.connect();
  await client.query(`begin; create or replace function yoke_private.now() returns timestamptz
    language sql stable return '2030-05-15 20:00Z'::timestamptz`);
  for (const [question, expected, zone = "UTC"] of [
    ["on 8 May, 2023", "2023-05-08 1 day"],
    ["October 13th", "2029-10-13 1 day"],
    ["in March 2024", "2024-03-01 31 days"],
    ["in May", "2030-05-01 31 days"],
    ["during 2023", "2023-01-01 365 days"],
    ["yesterday", "2030-05-14 1 day"],
    ["yesterday", "2030-05-15 1 day", "Asia/Tokyo"],
    ["last week", "2030-05-06 7 days"],
    ["two months ago", "2030-03-01 31 days"],
    ["last Wednesday", "2030-05-08 1 day"],
    ["on Monday", "2030-05-13 1 day"],
    ["May I order 2023 of them on holiday, as some days ago?", null],
  ]) {
    const { rows } = await client.query(
      `select (lower(p) at time zone $2)::date || ' ' || (upper(p) - lower(p)) as p
       from yoke_private.question_period($1, $2) p`,
      [question, zone],
    );
    t.equal(rows[0].p, expected, question);
  }
  await client.query("rollback");
});
