// Plays random histories, and checks what each person is given against a model of what they may see.
// Anything else that can be found joins in with an entry in `moves` that makes it, and one in `checks`.
import fc from "fast-check";
import t from "tap";
import { createWorld, text } from "../support/world.js";

t.setTimeout(180_000);
const world = await createWorld(t);
const words = ["apple", "brick", "cloud", "drum"];
const pick = (list, n) => list[n % list.length];
const seen = { given: 0, hidden: 0 };
let runs = 0;

/** Two tenants, each with two people, two forums and a child. A timeline lists the messages on it. */
async function begin() {
  const state = { people: [], forums: [], messages: [] };
  for (const tenantId of [`acme ${runs}`, `rival ${runs++}`]) {
    const { conversations } = world.yoke.tenant(tenantId);
    const add = ({ id }, isChild) => {
      const timelines = [{ branchId: null, messages: [] }];
      state.forums.push({ id, tenantId, conversations, isChild, stints: new Map(), timelines });
    };
    for (const name of ["Ada", "Bob"]) {
      const { id } = await conversations.createActor({ metadata: { name } });
      state.people.push({ id, tenantId, asSelf: world.yoke.tenant(tenantId, { asActorId: id }) });
      add(await conversations.create(), false);
    }
    const parentId = state.forums.at(-1).id;
    add(await world.db.one("select id from yoke.conversation_create_child($1, $2)", [tenantId, parentId]), true);
  }
  return state;
}

/** Each gets the state, a forum, a person of its tenant, and a number for its other choices. */
const moves = {
  async join(_, forum, person) {
    forum.stints.set(person, await forum.conversations.addParticipant(forum.id, person.id));
  },
  async leave(_, forum, person) {
    if (forum.stints.has(person)) await forum.conversations.leaveParticipant(forum.stints.get(person).id);
    forum.stints.delete(person);
  },
  async post({ messages }, forum, person, n) {
    const timeline = pick(forum.timelines, n);
    const said = [pick(words, n), pick(words, n >> 2)];
    const options = { authorParticipantId: forum.stints.get(person)?.id ?? null, branchId: timeline.branchId };
    const { id } = await forum.conversations.postMessage(forum.id, text(said.join(" ")), options);
    messages.push({ id, forum, timeline, said });
    timeline.messages.push(messages.at(-1));
  },
  async branch({ messages }, forum, _, n) {
    const fork = pick(
      messages.filter((message) => message.forum === forum && !message.isErased),
      n,
    );
    if (!fork) return;
    const { id: branchId } = await forum.conversations.createBranch(forum.id, fork.id);
    const shared = fork.timeline.messages;
    forum.timelines.push({ branchId, messages: shared.slice(0, shared.indexOf(fork) + 1) });
  },
  async erase({ messages }, _forum, _person, n) {
    const message = pick(messages, n);
    if (!message) return;
    await message.forum.conversations.eraseMessage(message.id);
    message.isErased = true;
  },
};

function compare(found, candidates, all, word) {
  const visible = candidates.filter(({ isErased }) => !isErased);
  const matching = (messages) => messages.filter(({ said }) => said.includes(word));
  const ids = new Set(found.map(({ id }) => id));
  if (visible.filter(({ id }) => ids.has(id)).length < ids.size) throw new Error("a message reached an outsider");
  if (matching(visible).some(({ id }) => !ids.has(id))) throw new Error("a message was kept from its reader");
  seen.given += ids.size;
  seen.hidden += matching(all).length - matching(visible).length;
}

/** Each throws if a person is given what they may not see, or lacks what they may. */
const checks = {
  async recallEverywhere({ messages }, person, word) {
    const found = await person.asSelf.conversations.recall(word, { viewerActorId: person.id, maxRows: 100 });
    const theirs = messages.filter(({ forum }) => forum.stints.has(person) && !forum.isChild);
    compare(found, theirs, messages, word);
  },
  async recallOnEachTimeline({ forums, messages }, person, word) {
    for (const forum of forums) {
      for (const { branchId, messages: onIt } of forum.timelines) {
        const options = { viewerActorId: person.id, conversationId: forum.id, branchId, maxRows: 100 };
        const found = await person.asSelf.conversations.recall(word, options).catch((error) => {
          if (forum.stints.has(person) || !["YK403", "YK404"].includes(error.code)) throw error;
          return [];
        });
        compare(found, forum.stints.has(person) ? onIt : [], messages, word);
        if (!forum.stints.has(person)) continue;
        const sql = "select id from yoke_private.history_search($1, $2, $3, $4, $5, null, 100, null)";
        compare(await world.db.query(sql, [forum.tenantId, person.id, word, forum.id, branchId]), onIt, messages, word);
      }
    }
  },
};

const scoresOf = (person) =>
  world.db.query("select * from yoke_private.recall_rank($1, $2, $3, null, null, null, 100)", [
    ...[person.tenantId, person.id, `Ada ${words.join(" ")}`],
  ]);

t.test("recall gives a person what they may see, and what they may not has no effect on its scores", async (t) => {
  const names = [...Object.keys(moves), "join", "post", "post", "post", "post"];
  const move = fc.tuple(fc.constantFrom(...names), fc.constantFrom(0, 0, 0, 1, 1, 2, 3), fc.nat(1), fc.nat(999));
  const property = fc.asyncProperty(fc.array(move, { minLength: 50, maxLength: 70 }), async (history) => {
    const state = await begin();
    for (const [index, [name, where, who, n]] of history.entries()) {
      const forum = state.forums[where];
      const person = state.people.filter(({ tenantId }) => tenantId === forum.tenantId)[who];
      const outsider = name === "post" && state.people.find((other) => !forum.stints.has(other));
      const before = outsider && JSON.stringify(await scoresOf(outsider));
      await moves[name](state, forum, person, n);
      if (outsider && before !== JSON.stringify(await scoresOf(outsider)))
        throw new Error("a hidden post moved scores");
      if (index % 8 < 7) continue;
      for (const check of Object.values(checks))
        await check(state, pick(state.people, (index >> 3) % 3), pick(words, n));
    }
  });
  await t.resolves(fc.assert(property, { seed: Number(process.env.FUZZ_SEED ?? 15), numRuns: 8, endOnFailure: true }));
  t.ok(seen.given > 100 && seen.hidden > 100, `${seen.given} were given, and ${seen.hidden} kept back`);
});
