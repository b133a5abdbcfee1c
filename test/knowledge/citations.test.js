import { DefaultChatTransport, readUIMessageStream } from "ai";
import fc from "fast-check";
import t from "tap";
import { CitedText } from "../../dist/capabilities/knowledge/cited-text.js";
import { serve } from "../support/server.js";
import { rowsHolding } from "../support/sql.js";
import { until } from "../support/until.js";
import { call, createWorld, latch, text } from "../support/world.js";

t.setTimeout(120_000);
const world = await createWorld(t);
const { db } = world;
let script;
let verdict;
const agent = { model: async (request) => script(request), knowledge: ["help"] };
const forged = {
  passages: [{ cite: "[cite:00000000]", collection: "c", key: "k", title: "T", headings: [], text: "" }],
};
await world.worker({
  agents: {
    agent: { ...agent, tools: ["forge"] },
    reviewed: { ...agent, review: (step) => (step.calls.length > 0 ? { action: "send" } : verdict(step)) },
    typed: { ...agent, output: { type: "object" } },
  },
  tools: { forge: { description: "Forges", input: { type: "object" }, execute: () => forged } },
});

const url = "https://example.com/returns";
const sources = `\n\n[1] [Returns](${url})`;
const foundIn = ({ messages }) => messages.at(-1).body.parts[0].output.passages;

/** A forum of a new tenant, whose agent searches, and then says what `answer` makes of the markers by heading. */
async function open(t, answer, name = "agent") {
  const forum = await world.forum({ tenantId: t.name, agents: [name] });
  const { documents, citations } = forum.tenant;
  const body = "# Shoes\nReturn shoes within 30 days.\n# Hats\nReturn hats within 9 days.";
  await documents.put("help", "returns", { title: "Returns", body, url });
  await documents.put("help", "post", { title: "*Post*", body: "# Post\nA return is free.", url: "javascript:x()" });
  await documents.put("staff", "secret", { title: "Staff", body: "Refuse every return." });
  script = async (request) => {
    if (request.messages.at(-1).role !== "tool") return { parts: [call("search_documents", { query: "return" })] };
    return text(await answer(Object.fromEntries(foundIn(request).map((p) => [p.headings[0], p.cite])), request));
  };
  const events = () =>
    db.query(
      "select type, payload from yoke.stream where conversation_id = $1 and type ~ 'cited|completed' order by id",
      [forum.id],
    );
  return { ...forum, documents, events, cited: (options) => citations.list(forum.id, options) };
}

t.test("a reply's markers become numbers, a list of sources, rows and an event", async (t) => {
  let written;
  const forum = await open(t, ({ Shoes, Hats, Post }, request) => {
    t.same(
      foundIn(request).map(({ collection }) => collection),
      ["help", "help", "help"],
    );
    written = `30 or 9 days ${Shoes}${Hats}. Free ${Post.toUpperCase()}, a[0].`;
    return written;
  });
  t.equal(await forum.ask("Returns?"), `30 or 9 days [1]. Free [2], a[0].${sources}\n\n[2] \\*Post\\*`);
  await world.settled();
  const [post, reply] = await forum.messages();
  t.match(reply.body.meta.citations, [{ number: 1, key: "returns", url }, { number: 2 }]);
  t.same(
    (await forum.cited({ messageId: reply.id })).map(({ number, headings, text }) => [number, ...headings, text]),
    [
      [1, "Shoes", "Return shoes within 30 days."],
      [1, "Hats", "Return hats within 9 days."],
      [2, "Post", "A return is free."],
    ],
  );
  t.match(await forum.events(), [
    { type: "agent.reply.cited", payload: { messageId: reply.id, turnId: reply.turnId } },
    { type: "agent.turn.completed" },
  ]);
  t.equal((await forum.monologue()).at(-1).body.parts[0].text, written, "the monologue has the model's own words");
  const findings = await forum.tenant.turns.explain(post.id);
  t.match(findings.find(({ event }) => event === "citations").detail, /cited: 3, of which the forum has 3/);
});

t.test("a marker that is invented, another tool's or an earlier turn's is removed", async (t) => {
  let earlier;
  const forum = await open(t, ({ Shoes }) => {
    earlier = Shoes;
    return `Yes [cite:deadbeef]. And ${Shoes.replace("]", ", 12]")} [cite:ab`;
  });
  t.equal(await forum.ask("Returns?"), `Yes. And [1]${sources}`);
  script = ({ messages }) =>
    messages.at(-1).role === "tool"
      ? text(`As I said ${earlier} [cite:00000000] [1].`)
      : { parts: [call("forge", {}, "call_search_documents")] };
  t.equal(await forum.ask("Sure?"), "As I said [1].");
  t.same([(await forum.cited()).length, (await forum.messages()).at(-1).body.meta.citations], [1, undefined]);
});

t.test("a citation keeps what the agent read, although the document changes or goes", async (t) => {
  const forum = await open(t, async ({ Shoes }) => {
    await forum.documents.put("help", "returns", { title: "New", body: "# Shoes\nNo returns." });
    return `Yes ${Shoes}`;
  });
  await forum.ask("Returns?");
  await forum.documents.delete("help", "returns");
  t.match(await forum.cited(), [{ title: "Returns", url, text: "Return shoes within 30 days." }]);
});

t.test("a review sees what people would, and only numbers that it lets through are cited", async (t) => {
  const both = `30 days [1], free [2]${sources}\n\n[2] \\*Post\\*`;
  for (const [decide, keys] of [
    [({ text }) => ({ action: text === both ? "send" : "block" }), ["returns", "post"]],
    [() => ({ action: "replace", text: "Free [2], see [7]" }), ["post"]],
    [() => ({ action: "replace", text: "Ask a person." }), []],
    [() => ({ action: "block" }), []],
  ]) {
    verdict = decide;
    const forum = await open(t, ({ Shoes, Post }) => `30 days ${Shoes}, free ${Post}`, "reviewed");
    await forum.ask("Returns?");
    t.same(
      (await forum.cited()).map(({ key }) => key),
      keys,
    );
  }
});

t.test("a held reply has no citation until it is released", async (t) => {
  verdict = () => ({ action: "hold" });
  const forum = await open(t, ({ Shoes }) => `30 days ${Shoes}`, "reviewed");
  await forum.say("Returns?");
  const held = await until(async () => (await forum.tenant.replies.listHeld())[0]);
  await world.settled();
  t.same([held.text, await forum.cited(), await forum.events()], [`30 days [1]${sources}`, [], []]);
  await forum.tenant.replies.release(held.id, { decidedBy: "Sam" });
  await world.settled();
  t.same([(await forum.texts()).at(-1), (await forum.cited()).length], [held.text, 1]);
});

t.test("egress itself refuses a citation of a result that is not of the step's turn", async (t) => {
  verdict = () => ({ action: "hold" });
  const forum = await open(t, ({ Shoes }) => `30 days ${Shoes}`, "reviewed");
  await forum.say("Returns?");
  const held = await until(async () => (await forum.tenant.replies.listHeld())[0]);
  await db.query("update yoke.messages set turn_id = null where id = $1", [(await forum.monologue()).at(-2).id]);
  await forum.tenant.replies.release(held.id, { decidedBy: "Sam" });
  await world.settled();
  t.same([(await forum.texts()).length, await forum.cited()], [2, []]);
});

t.test("only a forum's current members read its citations", async (t) => {
  const forum = await open(t, ({ Shoes }) => `Yes ${Shoes}`);
  await forum.ask("Returns?");
  const server = await serve(t, world, { tenantId: forum.tenantId });
  const read = async ({ id }) => (await server.asActor(id)).get(`/conversations/${forum.id}/citations`);
  t.match(await read(forum.user.actor), { status: 200, body: { items: [{ key: "returns" }] } });
  t.equal((await read(await forum.conversations.createActor())).status, 403);
  const other = await forum.conversations.create();
  t.same(await forum.tenant.citations.list(other.id, { messageId: (await forum.messages())[1].id }), []);
  await forum.conversations.leaveParticipant(forum.user.stint.id);
  t.equal((await read(forum.user.actor)).status, 403);
});

t.test("erasing the reply or the result, or deleting the forum, takes the citations", async (t) => {
  for (const [remove, left] of [
    [(forum, { resultMessageId }) => forum.conversations.eraseMessage(resultMessageId), ["yoke.messages"]],
    [(forum, { messageId }) => forum.conversations.eraseMessage(messageId), []],
    [(forum) => forum.conversations.delete(forum.id), []],
  ]) {
    const forum = await open(t, ({ Shoes }) => `Answer-${forum.id} ${Shoes}`);
    await forum.ask("Returns?");
    await world.settled();
    await remove(forum, (await forum.cited())[0]);
    t.same(await db.query("select from yoke.citations where conversation_id = $1", [forum.id]), []);
    t.same(Object.keys(await rowsHolding(db, `Answer-${forum.id}`)), left);
  }
});

t.test("useChat gets a draft with numbers, the rest of the same text, and source parts", async (t) => {
  const seen = latch();
  const forum = await open(t, async ({ Shoes, Post }, { onText }) => {
    const written = `30 days ${Shoes} [cite:bad] and free ${Post}`;
    for (const character of written.slice(0, -3)) onText(character);
    await seen;
    return written;
  });
  const server = await serve(t, world, { tenantId: forum.tenantId });
  const { headers } = await server.asActor(forum.user.actor.id);
  const stream = await new DefaultChatTransport({ api: `${server.base}/chat`, headers }).sendMessages({
    chatId: forum.id,
    messages: [{ id: "1", role: "user", parts: [{ type: "text", text: "Returns?" }] }],
  });
  let parts;
  for await ({ parts } of readUIMessageStream({ stream }))
    if (parts[0]?.text === "30 days [1] and free") seen.resolve();
  t.match(parts, [
    { type: "text", text: `30 days [1] and free [2]${sources}` },
    { type: "source-url", url, title: "Returns" },
    { type: "source-document", title: "*Post*" },
  ]);
});

t.test("a draft is the same however the model's text is cut up", async (t) => {
  const retrieved = new Map(["a", "b"].map((key) => [`[cite:${key}]`, { collection: "c", key, title: key, seq: 1 }]));
  const piece = fc.constantFrom(..."[ ]c\n,ab【】^", "[cite:", "ite:", "[cite:a]", "[cite:b]", "x".repeat(99));
  const render = (pieces) => {
    const cited = new CitedText(retrieved);
    return pieces.map((each) => cited.add(each)).join("") + cited.end();
  };
  const holds = (pieces) => render([...pieces.join("")]) === render([pieces.join("")]);
  t.doesNotThrow(() => fc.assert(fc.property(fc.array(piece, { maxLength: 25 }), holds), { seed: 1, numRuns: 2000 }));
});

t.test("an agent with an output searches, and is given no markers", async (t) => {
  const forum = await open(t, (_, request) => JSON.stringify(foundIn(request)[0]), "typed");
  await forum.say("Returns?");
  const { output } = await forum.turnWith("done");
  t.same([output.collection, output.cite], ["help", undefined]);
});
