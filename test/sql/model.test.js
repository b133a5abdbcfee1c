import { deepStrictEqual } from "node:assert";
import fc from "fast-check";
import t from "tap";
import { createStore, relation, sqlApi, text } from "../support/sql.js";

t.setTimeout(180_000);
const { db } = await createStore(t);
const store = sqlApi(await db.connect());
const actors = await db.query("select (yoke.conversation_create_actor('acme')).* from generate_series(1, 3)");
const pick = (list, index) => list[index % list.length];
const codeOr = (promise) => promise.catch(({ code }) => code);
const outcomes = new Set();

/** One conversation, in memory. A timeline is the plain list of its messages, copied at a fork. */
class Model {
  stints = [];
  messages = [];
  timelines = [{ id: null, messages: [] }];
  constructor(id) {
    this.id = id;
  }
  active(actorId) {
    return this.stints.find((stint) => stint.actor_id === actorId && stint.isActive);
  }
}

async function post(model, { who, where, what, words, clientMsgId }, isEdit) {
  const stint = pick([...model.stints, { id: null, actor_id: null, isActive: true }], who);
  const timeline = pick(model.timelines, where);
  const target = isEdit ? pick(model.messages, what) : undefined;
  const content = JSON.stringify([words, timeline.id, target?.id]);
  const earlier =
    clientMsgId && model.messages.find((m) => m.clientMsgId === clientMsgId && m.actorId === stint.actor_id);
  const got = await codeOr(
    store.as({ ...stint, conversation_id: model.id }).post(text(words, { clientMsgId }), {
      branch_id: timeline.id,
      ...(target && { type: "edit", relations: relation("edit", target) }),
    }),
  );

  if (target && target.actorId !== stint.actor_id) return ["another's edit", got, "YK403"];
  if (earlier) return earlier.content === content ? ["repeat", got.id, earlier.id] : ["conflict", got, "YK409"];
  if (!stint.isActive) return ["post after leaving", got, "YK403"];
  const seq = model.messages.length + 1;
  const message = { id: got.id, seq, actorId: stint.actor_id, author: stint.id, words, clientMsgId, content, timeline };
  model.messages.push(message);
  timeline.messages.push(message);
  return [target ? "edit" : "post", got.seq, seq];
}

/** Each applies a step to both sides, and gives its kind, what the database said, and what the model expects. */
const steps = {
  post,
  edit: (model, step) => post(model, step, true),
  async join(model, { who }) {
    const { stint } = await store.add(model.id, pick(actors, who).id);
    const active = model.active(stint.actor_id);
    if (active) return ["join again", stint.id, active.id];
    const isNew = !model.stints.some(({ id }) => id === stint.id);
    model.stints.push({ ...stint, isActive: true });
    return ["join", isNew, true];
  },
  async leave(model, { who }) {
    const stint = pick(model.stints, who);
    stint.isActive = false;
    return ["leave", (await store.as(stint).leave()).left_at !== null, true];
  },
  async branch(model, { what }) {
    const fork = pick(model.messages, what);
    const branch = await store.as({ conversation_id: model.id }).branch(fork);
    model.timelines.push({ id: branch.id, messages: fork.timeline.messages.filter(({ seq }) => seq <= fork.seq) });
    return [fork.timeline.id ? "nested branch" : "branch", branch.parent_branch_id, fork.timeline.id];
  },
  async list(model, { who, where, after_seq, before_seq, max_rows }) {
    const [actor_id, timeline] = [pick(actors, who).id, pick(model.timelines, where)];
    const viewer = store.as({ conversation_id: model.id, actor_id });
    const got = await codeOr(viewer.list({ branch_id: timeline.id, after_seq, before_seq, max_rows }));
    if (!model.active(actor_id)) return ["outsider's list", got, "YK403"];
    const range = timeline.messages.filter(({ seq }) => seq > (after_seq ?? 0) && seq < (before_seq ?? Infinity));
    const page = after_seq === undefined ? range.slice(-max_rows) : range.slice(0, max_rows);
    return [
      "list",
      got.map((m) => [m.id, m.seq, m.author_participant_id, m.body.parts[0].text]),
      page.map((m) => [m.id, m.seq, m.author, m.words]),
    ];
  },
};

async function agrees(script) {
  const model = new Model((await store.one("conversation_create")).id);
  async function apply(step) {
    const [kind, got, expected] = await steps[step.kind](model, step);
    deepStrictEqual({ kind, result: got }, { kind, result: expected });
    outcomes.add(kind);
  }
  const opening = ["join", "post"].map((kind) => ({ kind, who: 0, where: 0, words: "first" }));
  for (const step of [...opening, ...script, opening[0]]) await apply(step);
  for (const where of model.timelines.keys()) await apply({ kind: "list", who: 0, where, max_rows: 1000 });

  const stints = await store.many("conversation_list_participants", { conversation_id: model.id, include_left: true });
  deepStrictEqual(
    stints.map(({ id, left_at }) => [id, left_at === null]),
    model.stints.map(({ id, isActive }) => [id, isActive]),
  );
  const announced = await db.query(
    "select id, payload from yoke.stream where conversation_id = $1 order by created_at",
    [model.id],
  );
  deepStrictEqual(
    announced,
    model.messages.map(({ id, seq }) => ({ id, payload: { seq } })),
  );
}

t.test(
  "random joins, leaves, posts, edits and branches agree with a model in memory",
  { timeout: 120_000 },
  async (t) => {
    const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
    const step = fc.record({
      kind: fc.constantFrom("post", "post", "post", "edit", "join", "leave", "branch", "list", "list"),
      who: fc.nat(59),
      where: fc.nat(59),
      what: fc.nat(59),
      words: fc.constantFrom("tea", "juice"),
      clientMsgId: sometimes(fc.constantFrom("1", "2", "3")),
      after_seq: sometimes(fc.nat(8)),
      before_seq: sometimes(fc.nat(16)),
      max_rows: fc.integer({ min: 1, max: 6 }),
    });
    await fc.assert(fc.asyncProperty(fc.array(step, { maxLength: 70, size: "max" }), agrees), {
      seed: 11,
      numRuns: 60,
    });
    t.equal(outcomes.size, 13, `every kind of outcome came up: ${[...outcomes].join(", ")}`);
  },
);
