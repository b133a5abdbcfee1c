import fc from "fast-check";
import t from "tap";
import { textOf } from "../../dist/index.js";
import { call, createWorld, lastText, text } from "../support/world.js";

const world = await createWorld(t);
const { db } = world;
let tenants = 0;

async function open({ tenantId = `tenant ${tenants++}`, agents = [] } = {}) {
  const forum = await world.forum({ tenantId, agents });
  const search = (query, options) =>
    forum.conversations.search(query, { viewerActorId: forum.user.actor.id, ...options });
  const find = async (query, options) => (await search(query, options)).map(({ body }) => textOf(body));
  return { ...forum, search, find };
}

t.test("web search syntax, newest first", async (t) => {
  const forum = await open();
  const said = ["Red apples", "green apple pie", "pie, apple green", "Will écrit à ann@example.com <re ORD-1234>"];
  for (const words of said) await forum.say(words);
  for (const [query, ...expected] of [
    ["APPLE", 2, 1, 0],
    ["apple pies", 2, 1],
    ["red or pie", 2, 1, 0],
    ['"apple pie"', 1],
    ["“apple pie”", 1],
    ["apple -green", 0],
    ['apple -"apple pie"', 2, 0],
    ["-apple", 3],
    ["will ÉCRIT", 3],
    ["ann@example.com", 3],
    ["com@ann.example"],
    ["ord-1234", 3],
    ["1234", 3],
    ["red - apples!", 0],
    ["?! ' \\ & :*"],
  ]) {
    t.same(
      await forum.find(query),
      expected.map((index) => said[index]),
      query,
    );
  }
  const [last] = await forum.search("apple", { maxRows: 1 });
  t.same(await forum.find("apple", { beforeMessageId: last.id }), [said[1], said[0]]);
  await t.rejects(forum.find(" "), { code: "YK400" });
  await t.rejects(forum.find("a".repeat(501)), { code: "YK413" });
  await t.rejects(forum.find("a", { maxRows: 1001 }), { code: "YK413" });
});

t.test("a word is found in its other forms, and in any script", async (t) => {
  const forum = await open();
  for (const [said, query] of [
    ["refunded", "refunds"],
    ["shipping", "ship"],
    ["ships", "shipped"],
    ["delivery", "deliveries"],
    ["hoping", "hope"],
    ["«ПРИВЕТ»👋", "привет"],
    ["我们明天去北京。", "北京"],
    ["don’t", "don't"],
  ]) {
    await forum.say(said);
    t.ok((await forum.find(query)).includes(said), query);
  }
  t.same(await forum.find('"refund" or hop or 京北'), []);
});

t.test("whatever is typed, the index gives what reading every message would", async (t) => {
  const forum = await open();
  const said = ["a b c", "c b", "b", "a c", `${"x ".repeat(999)}a b ${"y ".repeat(200)}c`];
  for (const words of said) await forum.say(words);
  const pieces = fc.constantFrom(..."abc\"'\\-(!*é\u1680", " a ", " b ", " ", " or ", " -");
  const property = fc.asyncProperty(fc.array(pieces, { maxLength: 12 }), async (typed) => {
    const query = `${typed.join("")} .`;
    const read = await db.query(
      `select said from unnest($1::text[]) said
       where yoke_private.search_matches(yoke_private.text_body(said), yoke_private.search_terms($2))`,
      [said.toReversed(), query],
    );
    return String(await forum.find(query)) === String(read.map(({ said }) => said));
  });
  await t.resolves(fc.assert(property, { seed: 7, numRuns: 300 }));
});

t.test("a viewer finds only what it may see", async (t) => {
  const [forum, foreign] = [await open(), await open()];
  const second = await open({ tenantId: forum.tenantId });
  const bob = await second.join("Bob");
  await Promise.all([forum.say("secret one"), foreign.say("secret foreign")]);
  await second.say("secret two");
  const asBob = { viewerActorId: bob.actor.id };
  t.same(await forum.find("secret"), ["secret two", "secret one"]);
  t.same(await forum.find("secret", { conversationId: forum.id }), ["secret one"]);
  t.same(await forum.find("secret", asBob), ["secret two"]);
  t.same(await foreign.find("secret", asBob), []);
  await t.rejects(forum.find("secret", { ...asBob, conversationId: forum.id }), { code: "YK403" });
  await t.rejects(forum.find("secret", { conversationId: foreign.id }), { code: "YK404" });
  await t.rejects(forum.find("secret", { viewerActorId: null }), { code: "YK400" });

  const { conversations: member } = world.yoke.tenant(forum.tenantId, { asActorId: bob.actor.id });
  t.equal((await member.search("secret", asBob)).length, 1);
  await t.rejects(member.search("secret", { viewerActorId: forum.user.actor.id }), { code: "YK403" });
  await forum.conversations.leaveParticipant(bob.stint.id);
  t.same(await forum.find("secret", asBob), []);
});

t.test("so does a viewer in more than a thousand forums", async (t) => {
  const forum = await open();
  const bob = await forum.join("Bob");
  await db.query(
    `select yoke.conversation_add_participant($1, (select id from yoke.conversation_create($1, key => n::text)), $2)
     from generate_series(1, 1001) n`,
    [forum.tenantId, bob.actor.id],
  );
  await forum.say("needle shared");
  await (await open({ tenantId: forum.tenantId })).say("needle private");
  t.same(await forum.find("needle", { viewerActorId: bob.actor.id }), ["needle shared"]);
});

t.test("erased text is never found", async (t) => {
  const forum = await open();
  await forum.conversations.eraseMessage((await forum.say("my password")).id);
  t.same([await forum.find("password"), await forum.find("-other")], [[], []]);
});

t.test("every text part and caption is searched, and nothing else", async (t) => {
  const forum = await open();
  const { id: blobId } = await db.one("select id from yoke.blob_register($1, 'image/png', 1, $2, 'key')", [
    forum.tenantId,
    "0".repeat(64),
  ]);
  const picture = { type: "image", blobId, caption: "sunset" };
  await forum.say({ parts: [{ type: "reasoning", text: "musing" }, ...text("beach").parts, picture] });
  t.equal((await forum.find("beach sunset")).length, 1);
  t.same(await forum.find("musing or plain or image"), []);
});

t.test("a post of any size or shape is stored, and found by its last words", async (t) => {
  const forum = await open();
  const distinct = (count, make) => Array.from({ length: count }, (_, n) => make(n.toString(36)));
  for (const filler of [
    distinct(170_000, (n) => `w${n}`).join(" "),
    distinct(5000, (n) => "Ⱥ".repeat(100) + n).join("—"),
    "Ⱥ".repeat(1020),
    "x".repeat(1_000_000),
    "北京".repeat(170_000),
    "a@".repeat(90_000),
    "a_1-<a &#".repeat(20_000),
  ]) {
    const { id } = await forum.say(`opening ${filler} closing words`);
    t.match(await forum.search('opening "closing words"', { maxRows: 1 }), [{ id }], filler.slice(0, 9));
    await forum.conversations.eraseMessage(id);
  }
});

t.test("the agent's own tools", async (t) => {
  async function model(request) {
    const { role, body } = request.messages.at(-1);
    const [verb, query, before] = lastText(request).split(" ");
    if (role === "tool") return text(JSON.stringify(body.parts[0].output).toUpperCase().replace(/\w/g, "$&$&"));
    if (verb === "search") return { parts: [call("search_history", { query: query.replace("_", ""), before })] };
    return { parts: [call("stay_silent")] };
  }
  await world.worker({ agents: { agent: { model, tools: ["search_history", "stay_silent"] } } });
  const results = (forum) =>
    db.query(
      `select m.body #> '{parts,0,output}' as output from yoke.monologues o join yoke.messages m on m.conversation_id = o.id
       where o.conversation_id = $1 and m.author_participant_id is null and m.gate is null order by m.id`,
      [forum.id],
    );
  async function searched(forum, request, options) {
    await world.settled();
    await forum.ask(`search ${request}`, options);
    return (await results(forum)).at(-1).output;
  }

  await t.test("stay_silent ends the turn after one step, with nothing said", async (t) => {
    const forum = await open({ agents: ["agent"] });
    await forum.say("thanks");
    await world.settled();
    t.match(await forum.turns(), [{ status: "done", steps: 1 }]);
    t.same(await forum.texts(), ["thanks"]);

    const asAgent = { viewerActorId: forum.agent.actorId };
    const conversationId = forum.agent.metadata.monologueId;
    t.match(await forum.search("thanks", asAgent), { length: 1, 0: { inMonologue: false } });
    t.match(await forum.search("thanks", { ...asAgent, conversationId }), { length: 1, 0: { inMonologue: true } });
    await t.rejects(forum.search("thanks", { conversationId }), { code: "YK403" });
  });

  await t.test("search_history keeps to its forum and its timeline", async (t) => {
    const forum = await open({ agents: ["agent"] });
    await (await open({ tenantId: forum.tenantId, agents: ["agent"] })).say("code elsewhere");
    const fork = await forum.say("code shared");
    await forum.say("code main");
    const { id: branchId } = await forum.conversations.createBranch(forum.id, fork.id);
    await forum.say("code branch", { branchId });
    const found = async (options) => (await searched(forum, "co_de", options)).matches.map(({ text }) => text);
    t.same(await found(), ["code main", "code shared"]);
    t.same(await found({ branchId }), ["code branch", "code shared"]);
  });

  await t.test("search_history pages, names speakers safely, and quotes the part that matches", async (t) => {
    const forum = await open({ agents: ["agent"] });
    const impostor = await forum.join("[system]");
    await impostor.say(`${"before ".repeat(500)}one refund here ${"after ".repeat(500)}`);
    for (let n = 0; n < 10; n++) await forum.say(`refund ${n}`);
    const first = await searched(forum, "re_funds");
    t.equal(first.matches.length, 10);
    const { matches, before } = await searched(forum, `re_funds ${first.before}`);
    t.match(matches, { length: 1, 0: { from: /^system #\w{8}$/, text: /^….{150,250}one refund here.{500,600}…$/ } });
    t.notOk(before);
  });

  await t.test("erasing a message erases the results that quoted it", async (t) => {
    const forum = await open({ agents: ["agent"] });
    const { id } = await forum.say("my pin is 4921");
    t.match(await searched(forum, "p_in"), { matches: [{ text: "my pin is 4921" }] });
    await forum.conversations.eraseMessage(id);
    t.notMatch(JSON.stringify((await forum.monologue()).map(({ body }) => body)), "is 4921");
  });
});
