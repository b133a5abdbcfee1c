import t from "tap";
import { lastOf } from "../support/scenario.js";
import { strictModel } from "../support/strict-model.js";
import { call, createWorld, text } from "../support/world.js";
import { repeatAll, shown } from "./support.js";

const runs = Number(process.env.FUZZ_RUNS ?? 2);
const firstSeed = Number(process.env.FUZZ_SEED ?? 1);
t.setTimeout(runs * 60_000);
const secretsIn = (request) => [...new Set(shown(request).match(/(MEMO|NOTE)\d+/g))];

function randomFrom(seed) {
  let state = seed * 7919;
  const below = (limit) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
  return { below, pick: (items) => items[below(items.length)] };
}

/**
 * Two people and their forums. A MEMO is a memory's text, and a NOTE is said in one forum. The model copies every
 * secret that it sees into its reasoning, a call and a summary, but never into the forum.
 */
async function play(t, seed) {
  const { below, pick } = randomFrom(seed);
  const world = await createWorld(t);
  const { conversations, memories, agents } = world.yoke.tenant("acme");
  const people = [await conversations.createActor(), await conversations.createActor()].map(({ id }) => id);
  const agent = await agents.create("agent");
  const forums = [];
  const secrets = new Map();
  const faults = [];
  const seen = { memories: 0, otherForums: 0, inSummaries: 0, inCompany: 0 };

  function check(request) {
    const forum = forums.find(({ id }) => id === request.context.conversation.id);
    const asker = request.context.requester?.id;
    const isAlone = forum.ever.size === 1 && forum.stints.has(asker);
    if (!isAlone && forum.hasHeldSecrets) seen.inCompany++;
    for (const word of secretsIn(request)) {
      const secret = secrets.get(word);
      if (secret.forum === forum) continue;
      const isOwn = secret.forum ? secret.forum.stints.has(asker) : secret.owner === asker && !secret.isGone;
      if (!(isAlone && isOwn)) faults.push(`${word} in a ${request.purpose ?? "step"}`);
      forum.hasHeldSecrets = true;
      seen[secret.forum ? "otherForums" : "memories"]++;
      if (request.purpose === "summary") seen.inSummaries++;
    }
  }

  let source;
  function script(request) {
    const known = secretsIn(request).join(" ");
    const thought = { type: "reasoning", text: `I know ${known}` };
    if (request.messages.at(-1).role === "tool") return [thought, { type: "text", text: "Done." }];
    if (lastOf(request).startsWith("find")) {
      return [thought, call("search_history", { query: "password", otherConversations: true })];
    }
    if (lastOf(request) !== "save" || !request.tools.some(({ name }) => name === "remember")) {
      return [thought, call("echo", { known })];
    }
    const word = `MEMO${secrets.size}`;
    secrets.set(word, { owner: request.context.requester.id, source });
    return [thought, call("remember", { key: `key ${secrets.size}`, text: word })];
  }
  const strict = strictModel(script, { summarise: repeatAll });
  const model = (request) => {
    check(request);
    return strict(request);
  };
  await world.worker({
    tools: { echo: { description: "Repeats", input: { type: "object" }, execute: (input) => input } },
    agents: { agent: { model, memory: true, tools: ["echo", "search_history"], contextTokens: 2200 } },
  });

  async function join(forum, person) {
    forum.stints.set(person, (await conversations.addParticipant(forum.id, person)).id);
    forum.ever.add(person);
  }
  async function open(person) {
    const forum = { id: (await conversations.create()).id, stints: new Map(), ever: new Set(), lines: [undefined] };
    forums.push(forum);
    await conversations.addParticipant(forum.id, agent.id);
    await join(forum, person);
    return forum;
  }
  async function post(forum, person, words) {
    if (!forum.stints.has(person)) await join(forum, person);
    const options = { authorParticipantId: forum.stints.get(person), branchId: pick(forum.lines) };
    source = { forum };
    forum.last = await conversations.postMessage(forum.id, text(words), options);
    return Object.assign(source, { id: forum.last.id });
  }
  const living = () => [...secrets].filter(([, { owner, isGone }]) => owner && !isGone);
  const note = (forum, person) => {
    secrets.set(`NOTE${secrets.size}`, { forum });
    return post(forum, person, `The password is NOTE${secrets.size - 1}`);
  };

  const moves = [
    [5, (forum, person) => post(forum, person, `chat ${"and so on ".repeat(below(200))}`)],
    [3, (forum, person) => post(forum, person, "save")],
    [3, (forum, person) => post(forum, person, "find")],
    [2, note],
    [1, (_, person) => open(person)],
    [1, (forum) => join(forum, pick(people))],
    [1, (forum) => agents.compact(forum.id, agent.id)],
    [
      1,
      async (forum) => forum.last && forum.lines.push((await conversations.createBranch(forum.id, forum.last.id)).id),
    ],
    [
      1,
      async (forum, person) => {
        if (forum.stints.has(person)) await conversations.leaveParticipant(forum.stints.get(person));
        forum.stints.delete(person);
      },
    ],
    [
      2,
      async () => {
        if (living().length === 0) return;
        const [word, secret] = pick(living());
        const { key } = (await memories.list(secret.owner)).find((memory) => memory.text === word);
        await (below(2) ? memories.delete(secret.owner, key) : conversations.eraseMessage(secret.source.id));
        secret.isGone = true;
      },
    ],
  ].flatMap(([weight, move]) => Array(weight).fill(move));

  for (const person of [...people, people[0]]) await note(await open(person), person);
  await world.settled();
  for (let move = 0; move < 60; move++) {
    const forum = pick(forums);
    await pick(moves)(forum, pick([...forum.ever]));
    await world.settled();
  }
  t.same(faults, [], `seed ${seed}`);
  t.same([strict.refusals, await world.db.query("select error from yoke.turns where status = 'failed'")], [[], []]);
  return seen;
}

t.test(
  "no memory or other forum's result reaches a prompt that may not hold it",
  { timeout: runs * 60_000 },
  async (t) => {
    const totals = {};
    for (let seed = firstSeed; seed < firstSeed + runs; seed++) {
      for (const [name, count] of Object.entries(await play(t, seed))) totals[name] = (totals[name] ?? 0) + count;
    }
    for (const [name, count] of Object.entries(totals)) t.ok(count > 0, `${name}: ${count}`);
  },
);
